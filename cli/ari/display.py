"""How runs look in a terminal. Text from users and models is printed as text, never as markup."""

import shlex

from rich.console import Console
from rich.text import Text

from ari_orchestrator.state import RunState
from ari_shared.contracts import events
from ari_shared.contracts.checks import Check
from ari_shared.contracts.runs import Figure, GateVerdict, OrsVerdict, RunSummary
from ari_shared.text import one_line
from ari_shared.workspace import Run

_MARKS = {
    "ok": ("✓", "green"), "done": ("✓", "green"), "success": ("✓", "green"),
    "warning": ("!", "yellow"), "skipped": ("–", "dim"), "running": ("…", "cyan"),
    "failed": ("✗", "red"), "blocked": ("✗", "red"),
}  # fmt: skip
_ORIGINS = {
    "supplied": "supplied results, not measured by ARI",
    "replay": "a replay of {}; the results below and the paper are that run's",
    "ari_0_9": "made by ARI 0.9; its values have no receipts",
}


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Without control characters, which could drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def marked(status: str, name: str, detail: str = "") -> Text:
    return Text.assemble(_MARKS.get(status, ("·", "dim")), " ", (printable(name), "bold"), "  ", printable(detail))


def check_line(check: Check) -> Text:
    remedy = f"\n    mend: {check.remedy}" if check.remedy and check.status != "ok" else ""
    return marked(check.status, check.name, check.detail + remedy)


def event_line(event: events.Event, metric: str) -> Text | None:
    match event:
        case events.StageChanged() if event.status != "running":
            return marked(event.status, event.stage, one_line(event.message, 300))
        case events.NodeFinished(node=node):
            value = node.value(metric)
            outcome = one_line(node.error_log or "", 120) if value is None else f"{metric} = {value:.6g}"
            name = "root" if node.parent_id is None else node.id
            return Text("  ") + marked(node.status, name, f"{outcome}  ({node.name})")
        case events.Notice():
            return marked("warning", "note", event.message)
        case events.StatusChanged() if event.status in ("paused", "waiting"):
            return marked("warning", event.status, event.message)
        case events.LineageDecided() if event.child_run_id:
            return marked("running", "child run", event.child_run_id)
    return None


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
    return one_line(f"{ors.verdict.lower().replace('_', ' ')}, {score.removesuffix(': ')}", 160)


def summary_text(summary: RunSummary, run: Run) -> Text:
    cost = summary.cost
    rows = {
        "Run": summary.run_id,
        "Status": f"{summary.status}: {summary.message}" if summary.message else summary.status,
        "Nodes": f"{summary.nodes_finished} of {summary.nodes_planned} finished, {summary.nodes_valid} valid",
    }
    if summary.origin != "measured":
        rows["Origin"] = _ORIGINS[summary.origin].format(summary.replay_of)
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
    priced = f"${cost.total_cost_usd:.2f}, " if cost.total_cost_usd or not cost.unpriced_tokens else ""
    rows["Cost"] = f"{priced}{cost.total_tokens:,} tokens in {cost.call_count} calls"
    if summary.model and cost.call_count:
        rows["Cost"] += f" to {summary.model}"
    rows["Paper" if summary.has_pdf else "Folder"] = str(
        run.file("full_paper.pdf") if summary.has_pdf else run.checkpoint
    )
    if summary.status in ("interrupted", "stopped", "failed"):
        rows["Resume"] = f"ari resume {shlex.quote(str(run.checkpoint))}"
    return Text("\n").join(Text.assemble((f"{name:<10}", "bold"), printable(value)) for name, value in rows.items())
