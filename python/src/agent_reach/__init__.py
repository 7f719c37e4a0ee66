"""The Python client of Agent-Reach.

with Client(url, key) as client:
    reply = client.reach("order.get", {"order_id": "SO-2025-0001"})
"""

from ._clients import AsyncClient, Client
from ._errors import GatewayError
from ._json import Json, parse_json, stringify_json
from ._prompt import DEFAULT_PROMPT
from ._types import (
    Ability,
    AbilityPage,
    Action,
    Connection,
    ConnectionList,
    ConnectLink,
    Disconnected,
    FileHandle,
    OutputPage,
    Reply,
    ReplyError,
    Status,
    ToolFormat,
    ToolPage,
)

__all__ = [
    "DEFAULT_PROMPT",
    "Ability",
    "AbilityPage",
    "Action",
    "AsyncClient",
    "Client",
    "ConnectLink",
    "Connection",
    "ConnectionList",
    "Disconnected",
    "FileHandle",
    "GatewayError",
    "Json",
    "OutputPage",
    "Reply",
    "ReplyError",
    "Status",
    "ToolFormat",
    "ToolPage",
    "parse_json",
    "stringify_json",
]
