"""How runs look in a terminal. Text from users and models is printed as text, never as markup."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from ari_orchestrator.state import RunState
from ari_shared.contracts import events
from ari_shared.contracts.nodes import Measurement
from ari_shared.contracts.runs import REPLAY_FILE, Figure, GateVerdict, OrsVerdict, Replay, RunSummary
from ari_shared.model.budget import CostSummary
from ari_shared.text import one_line
from ari_shared.workspace import Run

if TYPE_CHECKING:
    from ari_shared.contracts.checks import Check

EXIT_CODES = {"done": 0, "blocked": 3}
"""By a run's last status. Any other gives 1."""
INTERRUPTED = 130
RESUMABLE = ("interrupted", "stopped", "failed")
_MARKS = {
    "ok": ("✓", "green"), "done": ("✓", "green"), "success": ("✓", "green"),
    "warning": ("!", "yellow"), "skipped": ("–", "dim"), "running": ("…", "cyan"),
    "failed": ("✗", "red"), "blocked": ("✗", "red"),
}  # fmt: skip
_ORIGINS = {
    "supplied": "supplied results, not measured by ARI",
    "replay": "a replay of {}; the other stages, the results and the paper are that run's",
    "ari_0_9": "made by ARI 0.9; its values have no receipts",
}


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console(stderr=True).print(printable(message))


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
    return (
        f"{cost.total_tokens:,} tokens"
        if cost.unpriced_tokens and not cost.total_cost_usd
        else f"${cost.total_cost_usd:.2f}"
    )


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


def with_metric(
    stream: Iterable[events.Event], summary: Callable[[], RunSummary]
) -> Iterator[tuple[events.Event, str]]:
    """Each event with the run's metric, which is fixed by the time that a node has finished."""
    metric = ""
    for event in stream:
        if isinstance(event, events.NodeFinished) and not metric:
            metric = summary().metric
        yield event, metric


def event_line(event: events.Event, metric: str) -> Text | None:
    match event:
        case events.StageChanged() if event.status != "running":
            return marked(event.status, event.stage, one_line(event.message, 300))
        case events.NodeFinished(node=node):
            value = node.value(metric)
            outcome = (
                one_line((node.error_log or "").rpartition("\n")[2], 120)
                if value is None
                else f"{metric} = {value:.6g}"
            )
            name = "root" if node.parent_id is None else node.id
            return Text("  ") + marked(node.status, name, f"{outcome}  ({node.name})")
        case events.Notice():
            return marked("warning", "note", event.message)
        case events.StatusChanged() if event.status in ("paused", "waiting"):
            return marked("warning", event.status, event.message)
        case events.LineageDecided() if event.child_run_id:
            return marked("running", "child run", event.child_run_id)
    return None


def log_line(event: events.Event, metric: str) -> str:
    """Every event has one, unlike in the progress of a run."""
    match event:
        case events.StageChanged(status="running"):
            line = marked("running", event.stage)
        case events.StatusChanged():
            line = marked(event.status, event.status, event.message)
        case events.NodeStarted():
            line = Text("  ") + marked("running", event.node_id, f"from {event.parent_id}" if event.parent_id else "")
        case events.NodePlanned():
            line = Text("  ") + marked("running", event.node_id, f"{event.label}: {one_line(event.direction, 120)}")
        case events.Steered(order=order):
            line = marked("order", order.action, one_line(order.text or order.node_id or ""))
        case _:
            line = event_line(event, metric) or marked("decided", event.type)
    return f"{datetime.fromisoformat(event.ts).astimezone():%m-%d %H:%M:%S} {line.plain}".rstrip()


def replay_text(replay: Replay, summary: RunSummary, run: Run) -> Text:
    rows = []
    for node in replay.nodes:
        names = dict.fromkeys([replay.metric, *node.old.measurements, *node.new.measurements])
        for place, name in enumerate(names):
            rows.append(["" if place else short_id(node.node_id), name, *_compared(node.old, node.new, name)])
    head = f"This is a replay of {replay.replay_of}:\nthe same commands, files and seeds, run again here with no model."
    foot = f"Replayed {len(replay.nodes)} nodes."
    if replay.broken:
        foot = f"{len(replay.broken)} of {len(replay.nodes)} nodes no longer measure."
    elif any(row[-1] != "same" for row in rows):
        foot += " Timings, and programs that stop by the clock, vary with the machine and its load."
    original = {"Goal": summary.title, **_findings(summary), "Cost": _cost(replay.original_cost, summary.model)}
    parts = [
        Text(head),
        table(["Node", "Measurement", "Old", "New", "Change"], rows),
        Text(foot),
        Text("The tree, the paper and these findings are the original's:\n") + _labelled(original),
        _labelled({"Values": str(run.file(REPLAY_FILE))} | whereabouts(summary, run)),
    ]
    return Text("\n\n").join(parts)


def _compared(old: Measurement, new: Measurement, name: str) -> list[str]:
    before, after = (taken.measurements.get(name) for taken in (old, new))
    if isinstance(before, float) and isinstance(after, float) and before and before != after:
        percent = (after - before) / abs(before) * 100
        change = f"{percent:+.3g}%" if abs(percent) < 100 else f"{percent:+,.0f}%"
        change = "under 0.001%" if abs(percent) < 0.001 else change
    else:
        change = "same" if before == after else "differs"
    shown = [f"{len(one)} values" if isinstance(one, list) else number(one) for one in (before, after)]
    return [*shown, f"failed{' again' * bool(old.problem)}: {new.problem}" if new.problem else change]


def activity(state: RunState) -> str:
    stages = [name for name, stage in state.stages.items() if stage.status == "running"]
    running = len(state.nodes) - len(state.finished)
    nodes = f" · {len(state.finished)} nodes finished, {running} running" if "search" in stages else ""
    return f"{', '.join(stages) or state.status}{nodes}"


def _figure(figure: Figure, summary: RunSummary) -> str:
    value = f"{figure.value:.4g} {summary.unit}".strip()
    if figure.confirmed is None:
        return value if summary.origin == "supplied" else f"{value} (one run)"
    return (
        f"{value} (95% interval {figure.confirmed.low:.4g} to {figure.confirmed.high:.4g}, {figure.confirmed.n} reruns)"
    )


def _gate(gate: GateVerdict) -> str:
    if gate.status == "outdated":
        return "the manuscript has changed since it was checked"
    counts = {"numbers verified": gate.verified, "unverified": gate.unverified, "other errors": gate.other_errors}
    found = ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "no number to check"
    return f"{'warnings' if gate.status == 'warn' else gate.status}: {found} (mode {gate.mode})"


def _ors(ors: OrsVerdict) -> str:
    score = f"no score: {ors.ors_note}" if ors.ors_score is None else f"score {ors.ors_score:.2f}"
    verdict = one_line(f"{ors.verdict.lower().replace('_', ' ')}, {score.removesuffix(': ')}", 160)
    return f"{verdict} ({one_line(ors.reason, 300)})" if ors.reason else verdict


def _findings(summary: RunSummary) -> dict[str, str]:
    rows = {}
    if summary.baseline and summary.best:
        rows["Metric"] = f"{summary.metric} ({'higher' if summary.higher_is_better else 'lower'} is better)"
        rows["Baseline"] = _figure(summary.baseline, summary)
        if summary.gain is False and summary.best.node_id == summary.baseline.node_id:
            rows["Best"] = "no gain: on rerun, nothing beat the baseline by more than noise"
        else:
            rows["Best"] = f"{_figure(summary.best, summary)}, {summary.best.node_id}"
    if summary.gate:
        rows["Gate"] = _gate(summary.gate)
    if summary.ors:
        rows["ORS"] = _ors(summary.ors)
    return rows


def _cost(cost: CostSummary, model: str | None) -> str:
    priced = f"${cost.total_cost_usd:.2f}, " if cost.total_cost_usd or not cost.unpriced_tokens else ""
    to = f" to {model}" if model and cost.call_count else ""
    return f"{priced}{cost.total_tokens:,} tokens in {cost.call_count} calls{to}"


def _labelled(rows: Mapping[str, str]) -> Text:
    return Text("\n").join(Text.assemble((f"{name:<9} ", "bold"), printable(value)) for name, value in rows.items())


def command(*words: object) -> str:
    """A command to copy. After `make run`, `ari` is not on the PATH, so it is spelt as it was started."""
    found = shutil.which("ari") or os.path.basename(sys.argv[0]) != "ari"
    return shlex.join(["ari" if found else sys.argv[0], *map(str, words)])


def whereabouts(summary: RunSummary, run: Run) -> dict[str, str]:
    """Where a local run's results are, and what to do next."""
    folder = run.checkpoint.relative_to(Path.cwd()) if run.checkpoint.is_relative_to(Path.cwd()) else run.checkpoint
    rows = {"Paper": str(run.file("full_paper.pdf"))} if summary.has_pdf else {"Folder": str(run.checkpoint)}
    if run.file("report.html").exists():
        rows["Report"] = str(run.file("report.html"))
    rows["Dashboard"] = command("viz", folder)
    if summary.status in RESUMABLE:
        rows["Resume"] = command("resume", run.checkpoint)
    elif summary.status == "created" and summary.origin == "supplied":
        rows["Next"] = command("paper", run.checkpoint)
    return rows


def summary_text(summary: RunSummary, where: Mapping[str, str]) -> Text:
    rows = {
        "Run": summary.run_id,
        "Status": f"{summary.status}: {one_line(summary.message, 600)}" if summary.message else summary.status,
        "Nodes": f"{summary.nodes_finished} of {summary.nodes_planned} finished, {summary.nodes_valid} valid",
    }
    if summary.origin != "measured":
        rows["Origin"] = _ORIGINS[summary.origin].format(summary.replay_of)
    return _labelled({**rows, **_findings(summary), "Cost": _cost(summary.cost, summary.model), **where})
