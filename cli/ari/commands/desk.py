"""The one way in which commands reach runs: the desk on this machine, or the client of a server."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import typer
from pydantic import BaseModel
from rich.text import Text

from ari.host.context import desk_at, find_run, load_settings, workspace_of
from ari.terminal import display, summaries
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.operations import Operation, ReplyT
from ari_shared.contracts import api
from ari_shared.contracts.events import Event, NodeFinished, Steering
from ari_shared.contracts.nodes import TreeFile
from ari_shared.contracts.repositories import Changes
from ari_shared.store.workspace import Run

if TYPE_CHECKING:
    from ari.client import Client


class Desk(Protocol):
    """Implemented by `ari_orchestrator.desk.Desk` and by `ari.client.Client`, which documents each method."""

    def runs(self) -> list[api.RunInfo]: ...
    def status(self, run_id: str) -> api.RunInfo: ...
    def tree(self, run_id: str) -> TreeFile: ...
    def events(self, run_id: str, *, after: int = 0, follow: bool = True) -> Iterator[tuple[int, Event]]: ...
    def files(self, run_id: str, prefix: str = "") -> list[api.FileInfo]: ...
    def chunks(self, run_id: str, path: str, *, start: int = 0) -> Iterator[bytes]: ...
    def changes(self, run_id: str) -> Changes: ...
    def order(self, run_id: str, order: Steering) -> api.OrderTaken: ...
    def call(self, operation: str, request: Mapping[str, Any], run_id: str | None = None) -> dict[str, Any]: ...
    def usage(self, month: str | None = None) -> api.Usage: ...
    def issue_token(self, request: api.TokenRequest) -> api.IssuedToken: ...
    def tokens(self) -> list[api.Token]: ...
    def revoke_token(self, token_id: str) -> api.Token: ...
    def sweep(self, rule: api.Sweep) -> api.Swept: ...


@dataclass(frozen=True)
class NamedRun:
    desk: Desk
    id: str
    place: Run | str
    """Its checkpoint, or its server's address."""

    def status(self) -> api.RunInfo:
        return self.desk.status(self.id)

    def events(self, *, follow: bool, after: int = 0) -> Iterator[tuple[Event, str]]:
        """Each with the run's metric, which is fixed by the time that a node has finished."""
        metric = ""
        for _, event in self.desk.events(self.id, after=after, follow=follow):
            if isinstance(event, NodeFinished) and not metric:
                metric = self.status().metric
            yield event, metric

    def summary_text(self, info: api.RunInfo, **more: str) -> Text:
        if isinstance(self.place, str):
            return summaries.summary_text(info, summaries.whereabouts_on_server(info, self.place) | more)
        return summaries.summary_text(info, summaries.whereabouts(info, self.place) | more)

    def command(self, verb: str) -> str:
        if isinstance(self.place, str):
            return display.command("--server", self.place, verb, self.id)
        return display.command(verb, self.place.checkpoint)

    def path(self, name: str) -> str:
        """A file of the run, as its user would name it to the next command."""
        return name if isinstance(self.place, str) else str(self.place.file(name))

    def call(self, operation: Operation[Any, ReplyT], request: BaseModel) -> ReplyT:
        return call(self.desk, operation, request, self.id)


def call(desk: Desk, operation: Operation[Any, ReplyT], request: BaseModel, run_id: str | None = None) -> ReplyT:
    sent = request.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return operation.reply.model_validate(desk.call(operation.name, sent, run_id))


def client_of(context: typer.Context, checkpoints: Path | None = None) -> "Client":
    """The context's object is the server's URL, when there is one."""
    from ari.client import Client

    if checkpoints:
        raise BadInput("--checkpoints-dir does not work through a server")
    token = load_settings().api.token
    return context.with_resource(Client(context.obj, token.get_secret_value() if token else None))


def desk_of(context: typer.Context, checkpoints: Path | None = None) -> Desk:
    return client_of(context, checkpoints) if context.obj else desk_at(workspace_of(checkpoints))


def open_run(context: typer.Context, name: str, checkpoints: Path | None = None, *, alone: bool = False) -> NamedRun:
    """By its id or the start of it, or on this machine by its folder. `alone`: local operations do not go to NATS."""
    if not context.obj:
        run, workspace = find_run(name, checkpoints=checkpoints)
        return NamedRun(desk_at(workspace, run, alone=alone), run.id, run)
    if not name.strip():
        raise BadInput("name a run; `ari projects` lists them")
    client = client_of(context, checkpoints)
    try:
        matches = [client.status(name).run_id]
    except NotFound:
        if not (matches := [info.run_id for info in client.runs() if info.run_id.startswith(name)]):
            raise
    if len(matches) > 1:
        raise BadInput(f"{name} could be any of: {', '.join(matches)}")
    return NamedRun(client, matches[0], client.url)
