"""Requests and answers, with no I/O.

The client's logic is written once, as generators of steps. A step is a request to send or a time to sleep. The two
clients differ only in how they take a step.
"""

import re
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast
from urllib.parse import quote

import httpx

from ._errors import GatewayError
from ._json import parse_json, stringify_json
from ._types import STATUSES, Reply

T = TypeVar("T")


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    location: str | None = None


Steps: TypeAlias = Generator[httpx.Request | float, Answer | Exception | None, T]
"""Yields a request and gets its answer or what came instead, or yields seconds to sleep."""

Query: TypeAlias = Mapping[str, str | float | None]

_CONNECT_SECONDS = 10
_TRANSFER_SECONDS = 900
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
# API Gateway decodes a path before the gateway sees it, and URL parsers drop `.` and `..`.
_UNFIT_FOR_PATH = re.compile(r"\A\.{0,2}\Z|[/?%\\\x00-\x1f\x7f-\x9f]")


def path_to(route: str, value: str) -> tuple[str, Query]:
    """The path of a route such as `/v1/actions/{id}`, and the query that holds the value where a path cannot."""
    before, name, after = re.split("[{}]", route)
    if _UNFIT_FOR_PATH.search(value):
        return f"{before}-{after}", {name: value}
    return f"{before}{quote(value, safe='')}{after}", {}


class Wire:
    """Writes the requests for one gateway and key, and reads their answers."""

    def __init__(self, url: str, key: str, user: str | None, user_token: str | None, timeout_seconds: float) -> None:
        if not 0 < timeout_seconds <= 86_400:
            raise GatewayError("timeout_seconds must be above 0, and at most 86400.", unsent=True)
        self.timeout_seconds = timeout_seconds
        self._base = _base_of(url)
        self._headers = {
            "authorization": f"Bearer {_credential(key, 'The key is empty, or has characters that no key has.')}",
            "content-type": "application/json",
            "accept-encoding": "gzip",
            "user-agent": "agent-reach-python",
        }
        if user is not None:
            self._headers["reach-user"] = quote(user, safe="")
        if user_token is not None:
            problem = "The user's token is empty, or has characters that no token has."
            self._headers["reach-user-token"] = _credential(user_token, problem)

    def request(self, method: str, path: str, query: Query | None = None, body: object = None) -> httpx.Request:
        is_file = isinstance(body, bytes)
        timeout = httpx.Timeout(self.timeout_seconds, connect=min(self.timeout_seconds, _CONNECT_SECONDS))
        return httpx.Request(
            method,
            self._base + path,
            params={name: value for name, value in (query or {}).items() if value is not None},
            headers={**self._headers, "content-type": "application/octet-stream"} if is_file else self._headers,
            content=body if body is None or isinstance(body, bytes) else stringify_json(body).encode(),
            extensions={"timeout": timeout.as_dict()},
        )

    def storage_request(self, url: str, content: bytes | None) -> httpx.Request:
        """For a presigned URL, which does not get the gateway's key."""
        timeout = httpx.Timeout(_TRANSFER_SECONDS, connect=_CONNECT_SECONDS)
        method = "GET" if content is None else "PUT"
        return httpx.Request(method, url, content=content, extensions={"timeout": timeout.as_dict()})

    def exchange(self, request: httpx.Request) -> Steps[dict[str, Any] | GatewayError]:
        """A call's reply whatever its status, or the body of another request that succeeded, or else an error."""
        answer = yield request
        is_call = "is_call" in request.extensions
        doubt = "" if "repeatable" in request.extensions else " The request may have been carried out."
        if not isinstance(answer, Answer):
            return self._unanswered(answer, doubt)
        if "wants_file" in request.extensions and (answer.status == 200 or (answer.status == 302 and answer.location)):
            return {"bytes": answer.body, "location": answer.location}
        body = _object_in(answer.body)
        reply = cast(Reply, body) if body is not None and isinstance(body.get("summary"), str) else None
        if body is not None and (reply and reply.get("status") in STATUSES if is_call else answer.status < 300):
            return body
        if reply and isinstance(reply.get("error"), dict):
            message = f"{reply['summary']} {reply['error'].get('next', '')}"
            return GatewayError(message, status=answer.status, reply=reply)
        shown = " ".join(answer.body[:2000].decode(errors="replace").split())[:200] or "an empty body"
        if answer.status in (414, 431):
            shown = "the URL or the headers are too long. Shorten the query."
        asked = f"{request.method} {request.url.path}"
        message = f"{self._base} answered {asked} with HTTP {answer.status} and no gateway reply: {shown}"
        return GatewayError(f"{message}.{doubt}" if answer.status >= 500 else message, status=answer.status)

    def _unanswered(self, cause: Exception | None, doubt: str) -> GatewayError:
        why = str(cause) or type(cause).__name__
        if isinstance(cause, _NEVER_SENT):
            message = f"Cannot reach the gateway at {self._base} ({why}). Check the URL, and that it is running."
        else:
            if isinstance(cause, httpx.TimeoutException | TimeoutError):
                why = f"a timeout after {self.timeout_seconds:g} s"
            message = f"The gateway at {self._base} gave no answer ({why}).{doubt}"
        error = GatewayError(message, unsent=isinstance(cause, _NEVER_SENT))
        error.__cause__ = cause
        return error


def _base_of(url: str) -> str:
    try:
        parsed = httpx.URL(url.strip())
    except (httpx.InvalidURL, AttributeError):
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or (parsed.port or 0) > 65_535:
        raise GatewayError(
            "The gateway's URL must start with http:// or https://, and hold no credentials.", unsent=True
        )
    return str(parsed.copy_with(query=None, fragment=None)).rstrip("/")


def _credential(value: object, problem: str) -> str:
    # httpx would quote a bad one in its own error.
    if not isinstance(value, str) or not re.fullmatch("[ -~]+", value.strip()):
        raise GatewayError(problem, unsent=True)
    return value.strip()


def _object_in(body: bytes) -> dict[str, Any] | None:
    try:
        value = parse_json(body)
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
