"""`ari status`."""

from typing import Annotated

import typer

from ari import display
from ari.context import find_run
from ari_orchestrator.summary import summarise

app = typer.Typer()


@app.command()
def status(
    name: Annotated[str, typer.Argument(metavar="RUN", help="A checkpoint directory, a run id, or its start.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show where a run stands and what it found."""
    run, _ = find_run(name)
    summary = summarise(run)
    if as_json:
        typer.echo(summary.model_dump_json(indent=2))
        return
    out = display.console()
    for stage in summary.stages:
        out.print(display.marked(stage.status, stage.stage, stage.message))
    for notice in summary.notices:
        out.print(display.marked("warning", "note", notice))
    out.print()
    out.print(display.summary_text(summary, run))
