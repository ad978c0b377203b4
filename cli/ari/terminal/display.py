"""How runs look in a terminal. Text from users and models is printed as text, never as markup."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING

import typer
from pydantic import BaseModel
from pydantic_core import to_json
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from ari_shared.base.text import one_line
from ari_shared.contracts import events
from ari_shared.contracts.costs import CostSummary
from ari_shared.science.state import RunState

if TYPE_CHECKING:
    from ari_shared.contracts.checks import Check
    from ari_shared.contracts.goals import GoalReport

_MARKS = {
    "ok": ("✓", "green"), "done": ("✓", "green"), "success": ("✓", "green"),
    "warning": ("!", "yellow"), "skipped": ("–", "dim"), "running": ("…", "cyan"),
    "failed": ("✗", "red"), "blocked": ("✗", "red"),
}  # fmt: skip
_ORIGIN_STYLES = {"stated": "green", "inferred": "yellow", "default": "dim"}


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console(stderr=True).print(printable(message))


def print_json(value: object) -> None:
    text = value.model_dump_json(indent=2) if isinstance(value, BaseModel) else to_json(value, indent=2, fallback=str)
    typer.echo(text)


def printable(text: str) -> str:
    """Without control characters, which could drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def marked(status: str, name: str, detail: str = "") -> Text:
    return Text.assemble(_MARKS.get(status, ("·", "dim")), " ", (printable(name), "bold"), "  ", printable(detail))


def short_id(node_id: str) -> str:
    """A root's id holds the whole id of its run."""
    return "root" if node_id.endswith("_root") else node_id


def number(value: float | None, digits: int = 6) -> str:
    return "–" if value is None else f"{value:.{digits}g}"


def pairs(values: Mapping[str, object]) -> str:
    shown = {name: number(value) if isinstance(value, float) else value for name, value in values.items()}
    return one_line(", ".join(f"{name}={value}" for name, value in shown.items() if value is not None), 60)


def spent(cost: CostSummary) -> str:
    is_unpriced = cost.unpriced_tokens and not cost.total_cost_usd
    return f"{cost.total_tokens:,} tokens" if is_unpriced else f"${cost.total_cost_usd:.2f}"


def table(headings: list[str], rows: list[list[str]]) -> Text:
    """Columns that never wrap or cut an id, so that one can be copied, and the output piped."""
    cells = [
        [printable(cell).replace("\n", " ") for cell in [*row[:-1], one_line(row[-1], 100)]]
        for row in [headings, *rows]
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells]
    return Text.assemble((lines[0], "bold"), *(f"\n{line}" for line in lines[1:]))


def check_line(check: "Check") -> Text:
    remedy = f"\n    mend: {check.remedy}" if check.remedy and check.status != "ok" else ""
    return marked(check.status, check.name, check.detail + remedy)


def event_line(event: events.Event, metric: str) -> Text | None:
    match event:
        case events.StageChanged() if event.status != "running":
            return marked(event.status, event.stage, one_line(event.message, 300))
        case events.StageChanged() if event.progress and not sys.stderr.isatty():  # a terminal has its status line
            return marked(event.status, event.stage, event.message)
        case events.NodeFinished(node=node):
            value = node.value(metric)
            error = one_line((node.error_log or "").rpartition("\n")[2], 500)
            outcome = error if value is None else f"{metric} = {value:.6g}"
            name = node.id if node.parents else "root"
            return Text("  ") + marked(node.status, name, f"{outcome}  ({node.name})")
        case events.Settled(outcome="kept", before=float(before), after=float(after)):
            return Text("  ") + marked("success", "head", f"{metric}: {before:.6g} → {after:.6g}  ({event.node_id})")
        case events.Notice():
            return marked("warning", "note", event.message)
        case events.StatusChanged() if event.status in ("paused", "waiting"):
            return marked("warning", event.status, event.message)
        case events.StatusChanged(status="running") if event.message:
            return marked("warning", "model", event.message)
        case events.LineageDecided() if event.child_run_id:
            return marked("running", "child run", event.child_run_id)
    return None


def log_line(event: events.Event, metric: str) -> str:
    """Every event has one, unlike in the progress of a run."""
    match event:
        case events.StageChanged(status="running"):
            line = marked("running", event.stage, event.message)
        case events.StatusChanged():
            line = marked(event.status, event.status, event.message)
        case events.NodeStarted():
            origin = f"from {' and '.join(event.parents)}" if event.parents else ""
            line = Text("  ") + marked("running", event.node_id, origin)
        case events.NodePlanned():
            line = Text("  ") + marked("running", event.node_id, f"{event.label}: {one_line(event.direction, 120)}")
        case events.Remeasured(trial=trial):
            line = Text("  ") + marked("running", trial.node_id or "", f"again: {trial.problem or trial.value(metric)}")
        case events.Settled() if event.outcome != "kept":
            line = Text("  ") + marked("decided", event.node_id, event.outcome)
        case events.Steered(order=order):
            line = marked("order", order.action, one_line(order.text or order.node_id or ""))
        case _:
            line = event_line(event, metric) or marked("decided", event.type)
    return f"{datetime.fromisoformat(event.ts).astimezone():%m-%d %H:%M:%S} {line.plain}".rstrip()


def activity(state: RunState) -> str:
    stages = [name for name, stage in state.stages.items() if stage.status == "running"]
    running = len(state.nodes) - len(state.finished)
    nodes = f" · {state.finished_experiments} nodes finished, {running} running" if "search" in stages else ""
    trials = "".join(f" · {stage.message}" for name in stages if (stage := state.stages[name]).progress)
    return f"{', '.join(stages) or state.status}{nodes}{trials}"


def command(*words: object) -> str:
    """A command to copy. After `make run`, `ari` is not on the PATH, so it is spelt as it was started."""
    found = shutil.which("ari") or os.path.basename(sys.argv[0]) != "ari"
    return shlex.join(["ari" if found else sys.argv[0], *map(str, words)])


def print_report(report: "GoalReport", *, stderr: bool = False) -> None:
    out, width = console(stderr=stderr), max(len(one.topic) for one in report.findings)
    out.print(Text(printable(report.goal.title), "bold"))
    for one in report.findings:
        origin, topic = (f"{one.origin:<8}", _ORIGIN_STYLES[one.origin]), (printable(one.topic).ljust(width), "bold")
        out.print(Text.assemble("  ", origin, "  ", topic, "  ", printable(one.text)))
    for notice in report.notices:
        out.print(marked("warning", "note", notice))
