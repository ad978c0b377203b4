"""`ari import`: results that this ARI did not measure."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from ari.host import configuring
from ari.host.arguments import JsonOption
from ari.host.configuring import ConfigOption
from ari.host.context import find_checkpoint, load_settings
from ari.host.keys import require_no_key
from ari.terminal import display
from ari_orchestrator.importing.checkpoint import create_import
from ari_orchestrator.importing.folder import Choices, read_folder
from ari_orchestrator.importing.old_run import read_old_run
from ari_orchestrator.importing.rows import Layout
from ari_orchestrator.importing.supplied import Supplied
from ari_orchestrator.pipeline import loading
from ari_orchestrator.runs import launch
from ari_orchestrator.runs.configuration import build_config
from ari_shared.base.delimited import DecimalMark
from ari_shared.base.errors import BadInput
from ari_shared.contracts.trials import Results
from ari_shared.store import layout
from ari_shared.store.workspace import Run, Workspace


def import_results(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Code and results, or a checkpoint of ARI 0.9.")],
    results: Annotated[Path | None, typer.Option(help="The CSV, JSON or Excel file of results.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet that holds them.")] = None,
    goal: Annotated[Path | None, typer.Option(help="What the study is about. [default: DIR/experiment.md]")] = None,
    metric: Annotated[str | None, typer.Option(help="The column that ranks them. [default: the goal's]")] = None,
    higher_is_better: Annotated[bool | None, typer.Option("--higher-is-better/--lower-is-better")] = None,
    baseline: Annotated[str | None, typer.Option(help="The configuration that others are compared with.")] = None,
    name_column: Annotated[str | None, typer.Option(metavar="COLUMN", help="It names the configurations.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="It is a setting, not a result.")] = None,
    average: Annotated[bool, typer.Option("--average", help="Rows of one configuration are repeats.")] = False,
    decimal: Annotated[DecimalMark | None, typer.Option(help="Settles numbers such as 1,234.")] = None,
    config: ConfigOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what is read.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a checkpoint of your own code and results, for `ari paper`. The paper says that they were supplied."""
    file, settings = configuring.read_file(config, load_settings())
    choices = Choices(
        goal, results, metric, higher_is_better, baseline, Layout(name_column, param or [], average, decimal, sheet)
    )
    supplied, run = _read(folder, choices), None
    require_no_key(supplied.goal.text, (path for one in supplied.nodes for path in one.files.values()), file.api_key)
    if not dry_run:
        chosen = build_config(file, None, os.environ, {})
        pipeline = loading.prepare(config, chosen)
        run = launch.new_run(Workspace.at(settings.workspace), supplied.goal.title)
        create_import(run, supplied, chosen, pipeline)
    (_print_json if as_json else _print)(supplied, run)


def _read(folder: Path, choices: Choices) -> Supplied:
    if (folder / layout.INPUTS).is_file() and (folder / layout.JOURNAL).is_dir():
        raise BadInput(f"{folder} is a checkpoint already; `ari paper` takes it as it is")
    if not choices.results and Run(folder.name, folder, folder).is_of_0_9:
        return read_old_run(find_checkpoint(str(folder))[0], choices)
    return read_folder(folder, choices)


def _print_json(supplied: Supplied, run: Run | None) -> None:
    rows = [
        {"node_id": one.node.id, "name": one.node.name, "baseline": one.node.is_user_baseline}
        | (one.node.measurement or Results()).model_dump(include={"params", "measurements"})
        for one in supplied.nodes
    ]
    metric = supplied.contract.model_dump(include={"key", "unit", "higher_is_better"})
    found: dict[str, object] = {"run_id": run and run.id, "metric": metric, "configurations": rows}
    found["notices"] = supplied.notices
    if design := supplied.design:
        factors = {factor.name: factor.names for factor in design.factors}
        found["design"] = {"factors": factors, "seeds": design.seeds, "trials": len(supplied.trials)}
    typer.echo(json.dumps(found, indent=2, ensure_ascii=False))


def _print(supplied: Supplied, run: Run | None) -> None:
    contract, out = supplied.contract, display.console()
    rows = []
    for one in supplied.nodes:
        others = {name: value for name, value in one.node.values.items() if name != contract.key}
        name = (one.node.name or one.node.id) + (" (baseline)" if one.node.is_user_baseline else "")
        value = display.number(one.node.value(contract.key), 10)
        rows.append([name, value, display.pairs(others), display.pairs((one.node.measurement or Results()).params)])
    heading = f"{contract.key} ({contract.unit})" if contract.unit else contract.key
    out.print(display.table(["Configuration", heading, "Other results", "Settings"], rows))
    for notice in supplied.notices:
        out.print(display.marked("warning", "note", notice))
    out.print(f"\nRanked by {contract.key}; {'higher' if contract.higher_is_better else 'lower'} is better.")
    if run:
        out.print(f"Imported as supplied results, not measured by ARI. Next: {display.command('paper', run.id)}")
