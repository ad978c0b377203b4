"""`ari ara`: export a run as an Agent-Native Research Artifact, and check anyone's."""

from pathlib import Path
from typing import Annotated

import typer

from ari.commands.desk import open_run
from ari.host.arguments import JsonOption, RunArgument
from ari.host.validating import check_ara
from ari.terminal.display import print_json
from ari_shared.base.errors import BadInput
from ari_shared.contracts.artifacts import EXPORT_ARA, ExportAra

group = typer.Typer()


@group.command()
def export(
    context: typer.Context,
    checkpoint: RunArgument,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Ask no model; keep prose that it wrote before.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write the run's ara/ from its records. `ari ear publish --artifact ara` publishes it."""
    run = open_run(context, checkpoint)
    made = run.call(EXPORT_ARA, ExportAra(use_model=not no_model))
    folder = run.path(made.directory)
    if as_json:
        print_json(made.model_copy(update={"directory": folder}))
    else:
        typer.echo("\n".join([*(f"note: {notice}" for notice in made.notices), f"{made.files} files in {folder}"]))


@group.command("validate")
def validate_folder(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds PAPER.md.")],
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check an ARA against the schema. Exits with 2 on errors. Changes no file."""
    if not check_ara(folder, strict=strict, as_json=as_json):
        raise typer.Exit(BadInput.exit_code)
