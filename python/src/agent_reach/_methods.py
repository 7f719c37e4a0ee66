"""What the clients can do, as steps. Each method here becomes a method of both."""

import math
import random
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Unpack

from ._retry import Retrier
from ._types import UNFINISHED, AbilityPage, Action, CallFields, OnRetry, OutputPage, Reply, ToolFormat, ToolPage
from ._wire import Steps, Wire, path_to

_LONGEST_HOLD_SECONDS = 20
# The gateway holds a request only for queued and running work.
_PEOPLE_POLL_SECONDS = 2
_MOST_BACK_OFF = 4


class BaseClient:
    def __init__(
        self,
        url: str,
        key: str,
        *,
        user: str | None = None,
        user_token: str | None = None,
        timeout_seconds: float = 35,
        retries: int = 3,
        max_wait_seconds: float = 60,
    ) -> None:
        """
        Args:
            user: Sent as `Reach-User`, by a key that may assert users.
            user_token: The user's JWT, sent as `Reach-User-Token`.
            timeout_seconds: For one request. The default is a little more than API Gateway allows.
            retries: How often a request may be sent again, where that is safe.
            max_wait_seconds: The longest that one request's retries may wait in all.
        """
        self._wire = Wire(url, key, user, user_token, timeout_seconds)
        self._retrier = Retrier(self._wire, retries, max_wait_seconds)
        self._open()

    def _open(self) -> None:
        raise NotImplementedError


def reach(
    self: BaseClient,
    ability_id: str,
    params: Mapping[str, Any] | None = None,
    *,
    on_retry: OnRetry | None = None,
    **fields: Unpack[CallFields],
) -> Steps[Reply]:
    """Calls an ability, and gives the reply whatever its status. Raises GatewayError if no reply arrives."""
    given = {} if params is None else {"params": params}
    return self._retrier.call({**fields, "ability_id": ability_id, **given}, on_retry)


def call_tool(
    self: BaseClient,
    tool: str,
    arguments: object = None,
    *,
    on_retry: OnRetry | None = None,
    **fields: Unpack[CallFields],
) -> Steps[Reply]:
    """A model's call of one of `list_tools`' tools, with its arguments as the provider gave them: text or a dict."""
    given = {} if arguments is None else {"arguments": arguments}
    return self._retrier.call({**fields, "tool": tool, **given}, on_retry)


def plan(
    self: BaseClient,
    steps: Sequence[Mapping[str, Any]],
    output: object = None,
    *,
    on_retry: OnRetry | None = None,
    **fields: Unpack[CallFields],
) -> Steps[Reply]:
    """Runs steps as one action, which is undone if one fails. `steps` and `output` are as in a workflow."""
    return self._retrier.call({**fields, "steps": list(steps), "output": output}, on_retry, "/v1/plans")


def search(
    self: BaseClient, q: str, *, scene: str | None = None, limit: int = 10, cursor: str | None = None
) -> Steps[AbilityPage]:
    """The abilities that the key may run, best matches first."""
    return self._retrier.read("/v1/abilities", {"q": q, "scene": scene, "limit": limit, "cursor": cursor})


def list_tools(
    self: BaseClient,
    format: ToolFormat,
    *,
    q: str | None = None,
    scene: str | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Steps[ToolPage]:
    """Abilities as a provider's tools. With `q`, the best matches come first."""
    query = {"format": format, "q": q, "scene": scene, "limit": limit, "cursor": cursor}
    return self._retrier.read("/v1/abilities", query)


def get_action(self: BaseClient, action_id: str) -> Steps[Action]:
    """The action as it stands."""
    return self._retrier.read(*path_to("/v1/actions/{id}", action_id))


def get_output(
    self: BaseClient,
    action_id: str,
    *,
    path: str | None = None,
    offset: int | None = None,
    limit: int | None = None,
    max_bytes: int | None = None,
    select: str | None = None,
) -> Steps[OutputPage]:
    """A part of an output that a reply has cut. `path` is a JSON Pointer, as in the reply's `omitted`."""
    route, query = path_to("/v1/actions/{id}/output", action_id)
    part = {"path": path, "offset": offset, "limit": limit, "max_bytes": max_bytes, "select": select}
    return self._retrier.read(route, {**query, **part})


def wait(
    self: BaseClient, action_id: str, *, timeout_seconds: float | None = None, people: bool = False
) -> Steps[Action]:
    """The action once it is neither queued nor running, or as it stands at the timeout.

    With `people`, it also waits while the action is `awaiting_approval`, `escalated` or `unknown`.
    One that is scheduled for after the timeout, or without one for more than 20 s from now, is given at once.
    """
    deadline = time.monotonic() + (math.inf if timeout_seconds is None else timeout_seconds)
    route, query = path_to("/v1/actions/{id}", action_id)

    def left() -> float:
        return max(0.0, deadline - time.monotonic())

    back_off = 1.0
    while True:
        hold = f"{round(min(left(), _LONGEST_HOLD_SECONDS), 3):g}"
        action: Action = yield from self._retrier.read(route, {**query, "wait": hold})
        under_way = action["status"] in ("queued", "running")
        if left() == 0 or not (under_way or (people and action["status"] in UNFINISHED)):
            return action
        run_at = action.get("run_at") if action["status"] == "queued" else None
        due_in = datetime.fromisoformat(run_at).timestamp() - time.time() if run_at else 0
        if due_in > (_LONGEST_HOLD_SECONDS if timeout_seconds is None else left()):
            return action
        if due_in > 0:
            yield min(due_in, _LONGEST_HOLD_SECONDS)
        elif not under_way:
            yield min(left(), _PEOPLE_POLL_SECONDS)
        elif seconds := action.get("retry_after_seconds"):
            # The gateway had no room for this request to wait. Many who were turned away must not return together.
            yield min(left(), seconds * back_off * random.uniform(1, 2))
            back_off = min(back_off * 1.5, _MOST_BACK_OFF)
