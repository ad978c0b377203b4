"""Looking at runs: `ari status`, `show`, `projects` and `logs`."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any

import typer

from ari.commands.desk import NamedRun, desk_of, open_run
from ari.host.arguments import FolderOption, JsonOption, RunArgument
from ari.terminal import display
from ari_shared.base import files
from ari_shared.base.errors import NotFound
from ari_shared.base.text import one_line
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.runs import RunSummary
from ari_shared.store import layout

_OUTPUTS = (
    layout.PAPER_PDF, layout.EDITABLE_TEX, layout.REPORT, layout.IDEAS, layout.REVIEW,
    layout.TARBALL, layout.REPLAY, layout.LOG,
)  # fmt: skip


def status(context: typer.Context, name: RunArgument, as_json: JsonOption = False) -> None:
    """Show where a run stands and what it found."""
    run = open_run(context, name)
    summary = run.status()
    if as_json:
        display.print_json(summary)
        return
    lines = [display.marked(stage.status, stage.stage, one_line(stage.message, 300)) for stage in summary.stages]
    lines += [display.marked("warning", "note", notice) for notice in summary.notices]
    for order in summary.pending_orders:
        lines.append(display.marked("order", order.action, f"{one_line(order.details)} (waits for a resume)".strip()))
    display.console().print(*lines, *[""] * bool(lines), run.summary_text(summary), sep="\n")


def show(context: typer.Context, name: RunArgument, folder: FolderOption = None, as_json: JsonOption = False) -> None:
    """Show a run's tree of experiments, its summary and its files."""
    run = open_run(context, name, folder)
    summary, nodes = run.status(), run.desk.tree(run.id).nodes
    there = {file.path for file in run.desk.files(run.id)}
    outputs = [path for path in _OUTPUTS if path in there]
    if as_json:
        listed = [node.model_dump(mode="json", exclude={"trace_log"}) for node in nodes]
        display.print_json(summary.model_dump(mode="json") | {"nodes": listed, "files": outputs})
        return
    out = display.console()
    out.print(display.printable(summary.title), "", sep="\n", style="bold")
    headings = ["Node", "Status", summary.metric or "Results", "What it tried"]
    out.print(display.table(headings, [_node_row(stem, node, summary) for stem, node in _tree(nodes)]), end="\n\n")
    listed_files = {"Files": ", ".join(outputs)} if outputs else {}
    out.print(run.summary_text(summary, **listed_files))


def _tree(nodes: Sequence[Node]) -> Iterator[tuple[str, Node]]:
    """Depth first, each node with the lines that lead to it."""
    children = dict[str | None, list[Node]]()
    for node in nodes:
        children.setdefault(next(iter(node.parents), None), []).append(node)
    pending = [("", "", root) for root in reversed(children.pop(None, []))]
    while pending:
        stem, indent, node = pending.pop()
        yield stem, node
        for place, child in enumerate(reversed(children.pop(node.id, []))):
            pending.append((indent + ("├ " if place else "└ "), indent + ("│ " if place else "  "), child))


def _node_row(stem: str, node: Node, summary: RunSummary) -> list[str]:
    roles = {"baseline": summary.baseline, "best": summary.best}
    role = ", ".join(name for name, figure in roles.items() if figure and figure.node_id == node.id)
    value = display.number(node.value(summary.metric)) if summary.metric else display.pairs(node.values)
    tried = ": ".join(filter(None, [node.name or node.label, node.error_log]))
    return [stem + display.short_id(node.id), role or node.status, value, tried]


def projects(context: typer.Context, folder: FolderOption = None, as_json: JsonOption = False) -> None:
    """List the runs, oldest first."""
    listed = desk_of(context, folder).runs()[::-1]
    headings, rows = ["Run", "Status", "Nodes", "Cost", "Best"], [_project_row(one) for one in listed]
    if context.obj:
        headings, rows = ["Owner", *headings], [[one.owner or "", *row] for one, row in zip(listed, rows, strict=True)]
    if as_json:
        display.print_json([one.model_dump(mode="json") for one in listed])
    elif listed:
        display.console().print(display.table(headings, rows))
    else:
        typer.echo("There are no runs here yet. `ari init` writes a goal to start from.")


def _project_row(one: RunSummary) -> list[str]:
    origin = {"supplied": " (supplied)", "replay": " (replay)"}.get(one.origin, "")
    best = f"{one.metric} = {display.number(one.best.value)} {one.unit}" if one.best else ""
    if one.study and not best:
        best = ", ".join(f"{each.id} {each.verdict}" for each in one.study.hypotheses if each.verdict) or one.study.size
    nodes = f"{one.nodes_finished}/{one.nodes_planned}" if one.nodes_planned else ""
    return [one.run_id, one.status + origin, nodes, display.spent(one.cost), best]


def logs(
    context: typer.Context,
    name: RunArgument,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="The services' own log, ari.log, instead.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Show what has happened in a run. Ctrl-C ends only the watching."""
    run = open_run(context, name)
    if debug:
        for line in _log(run, follow):
            words = (str(line[key]) for key in ("ts", "level", "logger", "msg", "exception") if key in line)
            typer.echo(json.dumps(line) if as_json else display.printable(" ".join(words)))
    else:
        for event, metric in run.events(follow=follow):
            typer.echo(event.model_dump_json(by_alias=True) if as_json else display.log_line(event, metric))
    if follow and not as_json:
        display.console().print("", run.summary_text(run.status()), sep="\n")


def _log(run: NamedRun, follow: bool) -> Iterator[dict[str, Any]]:
    """The run is looked at first, so that whatever it wrote before its end is read."""
    offset, going = 0, True
    while going:
        going = follow and run.status().active
        with suppress(NotFound):  # nothing is logged yet
            news = b"".join(run.desk.chunks(run.id, layout.LOG, start=offset))
            whole = news[: news.rfind(b"\n") + 1]
            offset += len(whole)
            yield from files.json_lines(whole)
        time.sleep(0.5 if going else 0)
