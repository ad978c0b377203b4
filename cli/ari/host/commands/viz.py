"""`ari viz` and `ari report`."""

import asyncio
import json
import socket
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from ari.host.arguments import JsonOption, RunArgument
from ari.host.context import connect, find_run, load_settings
from ari.terminal import display
from ari_shared.base.errors import BadInput
from ari_shared.config.model import LlmConfig
from ari_shared.config.process import Settings
from ari_shared.store import layout
from ari_shared.store.workspace import Workspace

HOST = "127.0.0.1"


class LazyModels:
    """Finds a model as `ari run` does, when a run first needs one. An embedded model is then served until the end."""

    def __init__(self, settings: Settings, cleanup: ExitStack) -> None:
        self._settings, self._cleanup = settings, cleanup
        self._embedded: dict[str, dict[str, Any]] = {}
        self._lock = threading.Lock()

    def __call__(self, llm: LlmConfig) -> dict[str, Any]:
        from ari.host.find_model import EMBEDDED, choose_model, found_model

        chosen, _ = choose_model(llm, self._settings)
        name = chosen["model"]
        if name.partition("/")[0] != EMBEDDED:
            return chosen
        with self._lock:
            if name not in self._embedded:
                served = self._cleanup.enter_context(found_model(llm, self._settings, display.say))
                self._embedded |= {name: served, served["model"]: served}
            return self._embedded[name]


def viz(
    name: Annotated[str | None, typer.Argument(metavar="[RUN]", help="The run to open. [default: the list]")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0: any free one.")] = 8765,
) -> None:
    """Serve the dashboard on this machine until Ctrl-C."""
    from ari_orchestrator.web.serving import listen

    run, workspace = find_run(name) if name else (None, None)
    settings = load_settings(run.checkpoint if run else None)
    try:
        listener = listen(HOST, port)
    except BadInput as error:
        raise BadInput(str(error).replace("ARI_API_PORT", "--port")) from error
    page = f"#/runs/{run.id}" if run else ""
    with listener, ExitStack() as cleanup:
        asyncio.run(_serve(settings, workspace, listener, LazyModels(settings, cleanup), page))


async def _serve(
    settings: Settings, workspace: Workspace | None, listener: socket.socket, models: LazyModels, page: str
) -> None:
    from ari_orchestrator.web.app import create_app
    from ari_orchestrator.web.serving import address, serve_until_signalled

    def ready() -> None:
        typer.echo(f"The dashboard is at {address(application, listener)}{page}")
        display.say("Ctrl-C ends it, and interrupts any run that it drives; `ari resume` carries on with those.")

    async with connect(settings, workspace) as runtime:
        application = create_app(runtime, host=HOST)
        application.state.desk.find_model = models
        await serve_until_signalled(application, listener, ready)


def report(
    name: RunArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="[default: report.html in the run]")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run as one HTML file that needs no server."""
    from ari_orchestrator.exports.reading.report import write_report

    path = write_report(find_run(name)[0], output / layout.REPORT if output and output.is_dir() else output)
    typer.echo(json.dumps({"path": str(path), "bytes": path.stat().st_size}) if as_json else path)
