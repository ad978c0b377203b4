"""Looking at runs: `ari status`, `show`, `projects` and `logs`."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ari import display
from ari.arguments import JsonOption, RunArgument
from ari.context import find_run, is_checkpoint, known_runs
from ari_orchestrator import old_runs
from ari_orchestrator.journal import JournalReader, read_state
from ari_orchestrator.lease import last_owner
from ari_orchestrator.summary import summarise
from ari_shared import files
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.runs import RunSummary
from ari_shared.errors import AriError
from ari_shared.study import Study
from ari_shared.text import one_line
from ari_shared.workspace import Run

app = typer.Typer()
FolderOption = Annotated[
    Path | None,
    typer.Option("--checkpoints-dir", "--checkpoints", help="The folder of checkpoints. [default: the workspace's]"),
]
_OUTPUTS = (
    "full_paper.pdf", "paper/full_paper.tex", "report.html", "idea.json", "review_report.json", "bundle.tar.gz",
    "replay.json", "ari.log",
)  # fmt: skip


@app.command()
def status(name: RunArgument, as_json: JsonOption = False) -> None:
    """Show where a run stands and what it found."""
    run, _ = find_run(name)
    summary = summarise(run)
    if as_json:
        typer.echo(summary.model_dump_json(indent=2))
        return
    lines = [display.marked(stage.status, stage.stage, one_line(stage.message, 300)) for stage in summary.stages]
    lines += [display.marked("warning", "note", notice) for notice in summary.notices]
    display.console().print(*lines, *[""] * bool(lines), display.summary_text(summary, run), sep="\n")


@app.command()
def show(name: RunArgument, folder: FolderOption = None, as_json: JsonOption = False) -> None:
    """Show a run's tree of experiments, its summary and its files."""
    run, _ = find_run(name, checkpoints=folder)
    summary = summarise(run)
    nodes = old_runs.tree_of(run).nodes if old_runs.is_old(run) else list(read_state(run).nodes.values())
    outputs = [name for name in _OUTPUTS if run.file(name).exists()]
    if as_json:
        listed = [node.model_dump(mode="json", exclude={"trace_log"}) for node in nodes]
        typer.echo(json.dumps(summary.model_dump(mode="json") | {"nodes": listed, "files": outputs}, indent=2))
        return
    out = display.console()
    out.print(display.printable(summary.title), "", sep="\n", style="bold")
    headings = ["Node", "Status", summary.metric or "Results", "What it tried"]
    out.print(display.table(headings, [_node_row(stem, node, summary) for stem, node in _tree(nodes)]), end="\n\n")
    out.print(display.summary_text(summary, run))
    if outputs:
        out.print(f"\nIn {run.checkpoint}: {', '.join(outputs)}")


def _tree(nodes: list[Node]) -> Iterator[tuple[str, Node]]:
    """Depth first, each node with the lines that lead to it."""
    ids, children = {node.id for node in nodes}, dict[str | None, list[Node]]()
    for node in nodes:
        children.setdefault(node.parent_id if node.parent_id in ids else None, []).append(node)
    pending = [("", "", root) for root in reversed(children.pop(None, []))]
    while pending:
        stem, indent, node = pending.pop()
        yield stem, node
        for place, child in enumerate(reversed(children.pop(node.id, []))):
            pending.append((indent + ("├ " if place else "└ "), indent + ("│ " if place else "  "), child))


def _node_row(stem: str, node: Node, summary: RunSummary) -> list[str]:
    roles = {"baseline": summary.baseline, "best": summary.best}
    role = ", ".join(name for name, figure in roles.items() if figure and figure.node_id == node.id)
    if summary.metric:
        value = display.number(node.value(summary.metric))
    else:
        value = display.pairs({name: node.value(name) for name in node.metrics if name[:1] != "_"})
    tried = node.name or node.label
    return [
        stem + display.short_id(node.id),
        role or node.status,
        value,
        f"{tried}: {node.error_log}" if node.error_log else tried,
    ]


@app.command()
def projects(folder: FolderOption = None, as_json: JsonOption = False) -> None:
    """List the runs, oldest first."""
    summaries = []
    for run, _ in known_runs(checkpoints=folder):
        try:
            summaries += [summarise(run)] if is_checkpoint(run.checkpoint) else []
        except AriError as error:  # one spoiled checkpoint must not hide the others
            display.console(stderr=True).print(display.marked("warning", run.id, str(error)))
    if as_json:
        typer.echo(json.dumps([one.model_dump(mode="json") for one in summaries], indent=2))
    elif summaries:
        headings = ["Run", "Status", "Nodes", "Cost", "Best"]
        display.console().print(display.table(headings, [_project_row(one) for one in summaries]))
    else:
        typer.echo("There are no runs here yet. `ari init` writes a goal to start from.")


def _project_row(one: RunSummary) -> list[str]:
    origin = {"supplied": " (supplied)", "replay": " (replay)", "ari_0_9": " (0.9)"}.get(one.origin, "")
    best = f"{one.metric} = {display.number(one.best.value)} {one.unit}" if one.best else ""
    return [one.run_id, one.status + origin, f"{one.nodes_finished}/{one.nodes_planned}", display.spent(one.cost), best]


@app.command()
def logs(
    name: RunArgument,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="The services' own log, ari.log, instead.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Show what has happened in a run. Ctrl-C ends only the watching."""
    run, _ = find_run(name)
    old = old_runs.is_old(run)
    batches = _log_lines(run, as_json) if debug or old else _event_lines(run, as_json)
    while True:
        live = follow and (old_runs.is_live(run) if old else bool((owner := last_owner(run)) and owner.alive))
        for line in next(batches):
            typer.echo(line)
        if not live:
            break
        time.sleep(0.25)
    if follow and not as_json:
        display.console().print("", display.summary_text(summarise(run), run), sep="\n")


def _event_lines(run: Run, as_json: bool) -> Iterator[list[str]]:
    """Each item holds what is new since the last."""
    reader = JournalReader(run)
    while True:
        events = reader.read()
        metric = Study(run).contract.key if events and run.file("metric_contract.json").exists() else ""
        yield [one.model_dump_json() if as_json else display.log_line(one, metric) for one in events]


def _log_lines(run: Run, as_json: bool) -> Iterator[list[str]]:
    offset = 0
    while True:
        lines, offset = files.read_lines(run.file("ari.log"), offset)
        keys = ("ts", "level", "logger", "msg", "exception")
        plain = (" ".join(str(line[key]) for key in keys if key in line) for line in lines)
        yield list(map(json.dumps, lines) if as_json else map(display.printable, plain))
