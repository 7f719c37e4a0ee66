"""The gateway's answers, as plain dicts. `GET /openapi.json` describes every field, and answers may gain more."""

from collections.abc import Callable
from typing import Any, Literal, NotRequired, Required, TypeAlias, TypedDict, get_args

Unfinished: TypeAlias = Literal["queued", "running", "awaiting_approval", "escalated", "unknown"]
Status: TypeAlias = Literal[
    Unfinished,
    "succeeded",
    "failed",
    "refused",
    "rejected",
    "expired",
    "cancelled",
    "compensated",
    "compensation_failed",
    "dry_run",
]
STATUSES = get_args(Status)
UNFINISHED = get_args(Unfinished)

ToolFormat: TypeAlias = Literal["openai", "openai-responses", "anthropic", "bedrock", "gemini"]


class ReplyError(TypedDict, total=False):
    code: Required[str]
    retryable: Required[bool]
    next: Required[str]
    fields: list[dict[str, Any]]
    retry_after_seconds: float
    permission: str
    scopes: list[str]
    near_matches: list[str]
    earlier: "Reply"


class Reply(TypedDict, total=False):
    """The answer to a call, whatever became of it."""

    status: Required[Status]
    summary: Required[str]
    action_id: str
    output: Any
    truncated: bool
    omitted: list[dict[str, Any]]
    output_url: str
    more: dict[str, Any]
    evidence: dict[str, Any]
    feedback_style: str
    hint: str
    error: ReplyError
    warnings: list[str]
    next: str
    steps: dict[str, dict[str, Any]]
    recovery: list[dict[str, Any]]
    decisions: list[dict[str, Any]]
    approval: dict[str, Any]
    request: dict[str, Any]
    writes: list[dict[str, Any]]
    shape: str
    run_at: str
    undo_action_id: str
    replayed: bool


class Action(Reply, total=False):
    """A reply with what was asked."""

    caller: Required[dict[str, Any]]
    created_at: Required[str]
    finished_at: str
    ability_id: str
    params: dict[str, Any]
    intent: str
    task_id: str
    part_of: str
    undo_status: Status
    retry_after_seconds: float


class OutputPage(TypedDict, total=False):
    path: Required[str]
    value: Required[Any]
    unit: Literal["items", "keys", "characters"]
    offset: int
    total: int
    next_offset: int
    truncated: bool
    omitted: list[dict[str, Any]]


class Ability(TypedDict, total=False):
    ability_id: Required[str]
    description: Required[str]
    effect: Required[Literal["read", "write"]]
    input_schema: Required[dict[str, Any]]
    availability: Required[dict[str, Any]]
    name: str
    trigger: list[str]
    avoid_when: list[str]
    output_schema: dict[str, Any]
    feedback_style: str


class AbilityPage(TypedDict):
    abilities: list[Ability]
    languages: list[str]
    warning: NotRequired[str]
    next_cursor: NotRequired[str]


class ToolPage(TypedDict):
    """`abilities` are a provider's tools. `ability_ids` maps their names back, and `reads` names those that read."""

    abilities: list[Any]
    ability_ids: dict[str, str]
    reads: list[str]
    languages: list[str]
    warning: NotRequired[str]
    next_cursor: NotRequired[str]


OnRetry: TypeAlias = Callable[[float, str], object]
"""Hears the seconds until the next try, and the cause."""


class CallFields(TypedDict, total=False):
    """What a call takes beside its ability and params. The gateway refuses a field that it does not know."""

    intent: str | None
    task_id: str | None
    idempotency_key: str | None
    auto_key: bool | None
    initiated_by: Literal["user", "agent"] | None
    callback: str | None
    dry_run: bool | None
    run_at: str | None
    select: str | None


class FileHandle(TypedDict):
    """A file in place of its bytes."""

    file_id: str
    content_type: str
    bytes: int
    sha256: str
    name: NotRequired[str]


class Connection(TypedDict):
    """An account that a user has connected. After `ended`, the user must connect again."""

    system: str
    namespace: str
    status: Literal["connected", "ended"]
    scopes: list[str]
    connected_at: str
    reason: NotRequired[str]
    only_through: NotRequired[str]


class ConnectionList(TypedDict):
    connections: list[Connection]


class ConnectLink(TypedDict):
    connect_url: str
    expires_at: str
    redirect_uri: str


class Disconnected(TypedDict):
    system: str
    namespace: str
    revoked: bool
    warning: NotRequired[str]
