"""Sends a request again only where that cannot act twice. The rules are those of the TypeScript client."""

import itertools
import random
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import httpx

from ._errors import GatewayError
from ._types import UNFINISHED, OnRetry, Reply
from ._wire import Query, Steps, Wire

_Outcome: TypeAlias = dict[str, Any] | GatewayError


@dataclass(frozen=True)
class _RetryableFailure:
    doubt: bool
    """The request may have been carried out."""
    cause: str
    seconds: float | None = None
    """How long the gateway asks to wait."""


def _retryable_failure_of(reply: Reply | None, error: GatewayError | None) -> _RetryableFailure | None:
    """None for a failure that a retry cannot help."""
    problem = reply.get("error") if reply else None
    if reply and problem and problem.get("retryable"):
        code, status = problem.get("code"), reply.get("status")
        # The caller must stop a loop and a person must lift a pause, so waiting would only hide the problem.
        if code in ("loop_detected", "paused"):
            return None
        doubt = status != "refused"
        if doubt and not (code == "in_progress" or (code == "interrupted" and status == "unknown")):
            return None
        return _RetryableFailure(doubt, reply["summary"], problem.get("retry_after_seconds"))
    if error is None:
        return None
    # API Gateway's own throttle, which passes nothing on.
    if error.status == 429:
        return None if reply else _RetryableFailure(False, str(error))
    return _RetryableFailure(not error.unsent, str(error)) if (error.status or 500) >= 500 else None


def _settles(outcome: _Outcome) -> bool:
    """A refused retry does not show that the first request had no effect, unless the guard would refuse every try."""
    if isinstance(outcome, GatewayError):
        return False
    problem = outcome.get("error") or {}
    # The earlier action that this one duplicates is unfinished. If that fails, the first request may still be admitted.
    passing = problem.get("retryable") or (problem.get("earlier") or {}).get("status") in UNFINISHED
    return outcome["status"] != "refused" or ("action_id" in outcome and not passing)


class Retrier:
    def __init__(self, wire: Wire, retries: int, max_wait_seconds: float) -> None:
        if not isinstance(retries, int) or retries < 0 or not 0 <= max_wait_seconds <= 86_400:
            raise GatewayError(
                "retries must be a whole number from 0, and max_wait_seconds from 0 to 86400.", unsent=True
            )
        self._wire = wire
        self._retries = retries
        self._max_wait_seconds = max_wait_seconds

    def read(self, path: str, query: Query) -> Steps[Any]:
        """The body of a 2xx answer. A refusal is raised."""
        return self.repeat(self._wire.request("GET", path, query))

    def repeat(self, request: httpx.Request) -> Steps[Any]:
        """The same for any request that does no harm if it is carried out twice."""
        request.extensions["repeatable"] = True
        last, _ = yield from self._persist(request)
        if isinstance(last, GatewayError):
            raise last
        return last

    def once(self, request: httpx.Request) -> Steps[Any]:
        """The same for a request that is never sent again."""
        outcome = yield from self._wire.exchange(request)
        if isinstance(outcome, GatewayError):
            raise outcome
        return outcome

    def call(self, body: Mapping[str, object], on_retry: OnRetry | None, path: str = "/v1/reach") -> Steps[Reply]:
        """A call or a plan, under one key however often it is sent."""
        if body.get("idempotency_key") is None:
            body = {**body, "idempotency_key": str(uuid.uuid4()), "auto_key": True}
        key = str(body["idempotency_key"])
        request = self._wire.request("POST", path, body=body)
        request.extensions["is_call"] = True
        try:
            last, doubted = yield from self._persist(request, on_retry)
        except BaseException as interruption:
            # A cancelled task or Ctrl-C would otherwise take the key with it.
            vars(interruption)["idempotency_key"] = key
            interruption.add_note(f"The call may have been carried out. It is safe to send again under the key {key}.")
            raise
        outcome = last if doubted is None or _settles(last) else doubted
        if isinstance(outcome, GatewayError):
            outcome.idempotency_key = key
            raise outcome
        return cast(Reply, outcome)

    def _persist(
        self, request: httpx.Request, on_retry: OnRetry | None = None
    ) -> Steps[tuple[_Outcome, _Outcome | None]]:
        """The last outcome, and the last one that left a doubt."""
        doubted: _Outcome | None = None
        waited = 0.0
        for tries in itertools.count():
            last = yield from self._wire.exchange(request)
            if isinstance(last, GatewayError):
                failure = _retryable_failure_of(last.reply, last)
            else:
                # An action that is read may hold an error of its own, which is no failure of the reading.
                failure = None if "repeatable" in request.extensions else _retryable_failure_of(cast(Reply, last), None)
            if failure and failure.doubt:
                doubted = last
            if not failure or tries >= self._retries:
                break
            backoff = 0.25 * 2**tries * random.uniform(0.75, 1.25)
            seconds = float(backoff if failure.seconds is None else failure.seconds)
            waited += seconds
            if waited > self._max_wait_seconds:
                break
            if on_retry:
                on_retry(seconds, failure.cause)
            yield seconds
        return last, doubted
