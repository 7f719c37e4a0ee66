"""The accounts of the user that the client acts for."""

from ._methods import BaseClient
from ._types import Connection, ConnectionList, ConnectLink, Disconnected
from ._wire import Steps, path_to


def list_connections(self: BaseClient) -> Steps[ConnectionList]:
    """The accounts that the user has connected."""
    return self._retrier.read("/v1/connections", {})


def begin_connection(
    self: BaseClient, system: str, *, return_url: str, namespace: str | None = None
) -> Steps[ConnectLink]:
    """The link for the user's browser, which then arrives at `return_url` with a `code` to confirm."""
    body = {"return_url": return_url, **({} if namespace is None else {"namespace": namespace})}
    return self._retrier.once(self._wire.request("POST", *path_to("/v1/connections/{system}", system), body))


def confirm_connection(self: BaseClient, system: str, *, code: str) -> Steps[Connection]:
    """Completes a connection, as the user who began it."""
    route, query = path_to("/v1/connections/{system}/confirm", system)
    return self._retrier.once(self._wire.request("POST", route, query, {"code": code}))


def disconnect(self: BaseClient, system: str, *, namespace: str | None = None) -> Steps[Disconnected]:
    """Deletes the user's tokens, and says whether their server has revoked them."""
    route, query = path_to("/v1/connections/{system}", system)
    return self._retrier.once(self._wire.request("DELETE", route, {**query, "namespace": namespace}))
