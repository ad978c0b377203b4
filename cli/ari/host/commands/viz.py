"""`ari viz` and `ari report`."""

import asyncio
import json
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from ari.host import find_model
from ari.host.arguments import JsonOption, RunArgument
from ari.host.context import connect, find_run, load_settings
from ari.terminal import display
from ari_shared.config.model import LlmConfig
from ari_shared.config.process import Settings
from ari_shared.store import layout

HOST = "127.0.0.1"


class LazyModels:
    """Finds a model as `ari run` does, when a run first needs one. An embedded model is then served until the end."""

    def __init__(self, settings: Settings, cleanup: ExitStack) -> None:
        self._settings, self._cleanup = settings, cleanup
        self._embedded: dict[str, dict[str, Any]] = {}
        self._lock = threading.Lock()

    def __call__(self, llm: LlmConfig) -> dict[str, Any]:
        chosen, _ = find_model.choose_model(llm, self._settings)
        name = chosen["model"]
        if name.partition("/")[0] != find_model.EMBEDDED:
            return chosen
        with self._lock:
            if name not in self._embedded:
                served = self._cleanup.enter_context(find_model.found_model(llm, self._settings, display.say))
                self._embedded |= {name: served, served["model"]: served}
            return self._embedded[name]


def viz(
    name: Annotated[str | None, typer.Argument(metavar="[RUN]", help="The run to open. [default: the list]")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0: any free one.")] = 8765,
) -> None:
    """Serve the dashboard on this machine until Ctrl-C."""
    from ari_orchestrator.web.app import create_app
    from ari_orchestrator.web.serving import address, listen, serve_until_signalled

    run, workspace = find_run(name) if name else (None, None)
    settings, page = load_settings(run.checkpoint if run else None), f"#/runs/{run.id}" if run else ""

    async def serve(models: LazyModels) -> None:
        def ready() -> None:
            typer.echo(f"The dashboard is at {address(application, listener)}{page}")
            display.say("Ctrl-C ends it, and interrupts any run that it drives; `ari resume` carries on with those.")

        async with connect(settings, workspace) as runtime:
            application = create_app(runtime, host=HOST)
            application.state.desk.find_model = models
            await serve_until_signalled(application, listener, ready)

    with listen(HOST, port, option="--port") as listener, ExitStack() as cleanup:
        asyncio.run(serve(LazyModels(settings, cleanup)))


def report(
    name: RunArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="[default: report.html in the run]")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run as one HTML file that needs no server."""
    from ari_orchestrator.exports.reading.report import write_report

    path = write_report(find_run(name)[0], output / layout.REPORT if output and output.is_dir() else output)
    typer.echo(json.dumps({"path": str(path), "bytes": path.stat().st_size}) if as_json else path)
