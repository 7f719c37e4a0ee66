"""The two clients. They do all the I/O, and hold none of the rules."""

import functools
import time
from collections.abc import Callable, Coroutine
from contextlib import closing
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import anyio
import httpx

from . import _connections, _files, _methods
from ._methods import BaseClient
from ._wire import Answer, Steps

P = ParamSpec("P")
T = TypeVar("T")

# Each `wait` holds a connection, so a bound on them would let waiting hold up calls.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=4)
_NO_ANSWER = (httpx.RequestError, OSError)


def _blocking(method: Callable[Concatenate[BaseClient, P], Steps[T]]) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(method)
    def run(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        steps = method(self, *args, **kwargs)
        try:
            step = next(steps)
            while True:
                try:
                    result = self._take(step)
                except BaseException as interruption:
                    step = steps.throw(interruption)
                else:
                    step = steps.send(result)
        except StopIteration as end:
            value: T = end.value
            return value

    return run


def _awaiting(
    method: Callable[Concatenate[BaseClient, P], Steps[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def run(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        steps = method(self, *args, **kwargs)
        try:
            step = next(steps)
            while True:
                try:
                    result = await self._take(step)
                except BaseException as interruption:
                    step = steps.throw(interruption)
                else:
                    step = steps.send(result)
        except StopIteration as end:
            value: T = end.value
            return value

    return run


class Client(BaseClient):
    """A client that blocks. Threads may share one. Close it, or use it in a `with`."""

    reach = _blocking(_methods.reach)
    call_tool = _blocking(_methods.call_tool)
    plan = _blocking(_methods.plan)
    search = _blocking(_methods.search)
    list_tools = _blocking(_methods.list_tools)
    get_action = _blocking(_methods.get_action)
    get_output = _blocking(_methods.get_output)
    wait = _blocking(_methods.wait)
    put_file = _blocking(_files.put_file)
    get_file = _blocking(_files.get_file)
    list_connections = _blocking(_connections.list_connections)
    begin_connection = _blocking(_connections.begin_connection)
    confirm_connection = _blocking(_connections.confirm_connection)
    disconnect = _blocking(_connections.disconnect)

    def _open(self) -> None:
        self._http = httpx.Client(limits=_LIMITS)

    def _take(self, step: httpx.Request | float) -> Answer | Exception | None:
        if not isinstance(step, httpx.Request):
            time.sleep(step)
            return None
        # httpx times each read, which an answer that trickles in would never exceed.
        deadline = time.monotonic() + step.extensions["timeout"]["read"]
        try:
            with closing(self._http.send(step, stream=True)) as response:
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
                return Answer(response.status_code, bytes(body), response.headers.get("location"))
        except _NO_ANSWER as error:
            return error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(BaseClient):
    """The same for asyncio. Tasks may share one. Close it, or use it in an `async with`."""

    reach = _awaiting(_methods.reach)
    call_tool = _awaiting(_methods.call_tool)
    plan = _awaiting(_methods.plan)
    search = _awaiting(_methods.search)
    list_tools = _awaiting(_methods.list_tools)
    get_action = _awaiting(_methods.get_action)
    get_output = _awaiting(_methods.get_output)
    wait = _awaiting(_methods.wait)
    put_file = _awaiting(_files.put_file)
    get_file = _awaiting(_files.get_file)
    list_connections = _awaiting(_connections.list_connections)
    begin_connection = _awaiting(_connections.begin_connection)
    confirm_connection = _awaiting(_connections.confirm_connection)
    disconnect = _awaiting(_connections.disconnect)

    def _open(self) -> None:
        self._http = httpx.AsyncClient(limits=_LIMITS)

    async def _take(self, step: httpx.Request | float) -> Answer | Exception | None:
        if not isinstance(step, httpx.Request):
            await anyio.sleep(step)
            return None
        try:
            with anyio.fail_after(step.extensions["timeout"]["read"]):
                response = await self._http.send(step)
        except _NO_ANSWER as error:
            return error
        return Answer(response.status_code, response.content, response.headers.get("location"))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
