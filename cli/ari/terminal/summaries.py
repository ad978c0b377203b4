"""What a run ends with in a terminal: its findings, where they are, and the exit code."""

import math
from collections.abc import Mapping
from pathlib import Path

from rich.text import Text

from ari.terminal.display import command, number, printable
from ari.terminal.studies import study_rows, study_tables
from ari_shared.base.text import counted, one_line
from ari_shared.contracts.api import RunInfo
from ari_shared.contracts.costs import CostSummary
from ari_shared.contracts.runs import Figure, GateVerdict, OrsVerdict, RunSummary
from ari_shared.store import layout
from ari_shared.store.workspace import Run

EXIT_CODES = {"done": 0, "blocked": 3}
"""By a run's last status. Any other gives 1."""
INTERRUPTED = 130
RESUMABLE = ("interrupted", "stopped", "failed")
_ORIGINS = {
    "supplied": "supplied results, not measured by ARI",
    "replay": "a replay of {}; the other stages, the results and the paper are that run's",
}


def _figure(figure: Figure, summary: RunSummary) -> str:
    reruns, digits = figure.confirmed, _digits(summary)
    value = f"{number(figure.value, digits)} {summary.unit}".strip()
    if reruns is None:
        return value if summary.origin == "supplied" else f"{value} (one run)"
    low, high = number(reruns.low, digits), number(reruns.high, digits)
    spread = "in all" if low == high else f"95% interval {low} to {high},"
    return f"{value} ({spread} {reruns.n} reruns)"


def _on_both(figure: Figure, summary: RunSummary) -> str:
    if figure.search_value is None:
        return _figure(figure, summary)
    return f"{_figure(figure, summary)} on test data, {number(figure.search_value, _digits(summary))} in the search"


def _digits(summary: RunSummary) -> int:
    """Enough to tell the best from the baseline, and each from the ends of its interval."""
    figures = [figure for figure in (summary.baseline, summary.best) if figure]
    pairs = [(figures[0].value, figures[-1].value)]
    pairs += [(one.value, one.confirmed.low) for one in figures if one.confirmed]
    needed = (2 - math.floor(math.log10(abs((a - b) / a))) for a, b in pairs if a and a != b)
    return min(7, max([4, *needed]))


def _gate(gate: GateVerdict) -> str:
    if gate.status == "outdated":
        return "the manuscript has changed since it was checked"
    counts = {"numbers verified": gate.verified, "unverified": gate.unverified, "other errors": gate.other_errors}
    found = ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "no number to check"
    return f"{'warnings' if gate.status == 'warn' else gate.status}: {found} (mode {gate.mode})"


def _ors(ors: OrsVerdict) -> str:
    score = f"no score: {ors.ors_note}" if ors.ors_score is None else f"score {ors.ors_score:.2f}"
    verdict = one_line(f"{ors.verdict.lower().replace('_', ' ')}, {score.removesuffix(': ')}", 160)
    return f"{verdict}; {one_line(ors.reason, 300)}" if ors.reason and ors.verdict != "reproduced" else verdict


def findings(summary: RunSummary) -> dict[str, str]:
    rows = {}
    if summary.baseline and summary.best:
        rows["Metric"] = f"{summary.metric} ({'higher' if summary.higher_is_better else 'lower'} is better)"
        rows["Baseline"] = _on_both(summary.baseline, summary)
        if summary.unsettled:
            rows["Best"] = f"not settled: {one_line(summary.unsettled, 400)}"
        elif summary.gain is False and summary.tested and summary.tested.node_id != summary.baseline.node_id:
            rows["Tested"] = f"{_on_both(summary.tested, summary)}, {summary.tested.node_id}"
            rows["Best"] = "no gain: the search's winner did not beat the baseline on the test data"
        elif summary.gain is False and summary.best.node_id == summary.baseline.node_id:
            rows["Best"] = "no gain: on rerun, nothing beat the baseline by more than noise"
        else:
            rows["Best"] = f"{_on_both(summary.best, summary)}, {summary.best.node_id}"
        if summary.kept:
            merged = f", after {counted(summary.merges, 'merge')}" if summary.merges else ""
            rows["Kept"] = counted(len(summary.kept), "change") + merged
        if summary.held_out:
            rows["Data"] = f"held out from the search, and looked at {counted(summary.test_looks, 'time')}"
        elif summary.on_own_data and summary.gain:
            rows["Data"] = "the gain holds on the search's own data; none was held out"
    if summary.study:
        rows |= study_rows(summary.study)
    if summary.gate:
        rows["Gate"] = _gate(summary.gate)
    if summary.ors:
        rows["ORS"] = "of an earlier version of the text: " * summary.ors.earlier + _ors(summary.ors)
    if summary.latex_error:
        rows["LaTeX"] = summary.latex_error.describe()
    if summary.pdf_is_old:
        rows["PDF"] = "old: it shows an earlier version of the text"
    return rows


def cost_in_words(cost: CostSummary, model: str | None) -> str:
    priced = f"${cost.total_cost_usd:.2f}, " if cost.total_cost_usd or not cost.unpriced_tokens else ""
    to = f" to {' and '.join(cost.by_model) or model}" if model and cost.call_count else ""
    return f"{priced}{cost.total_tokens:,} tokens in {cost.call_count} calls{to}"


def _spending(cost: CostSummary) -> dict[str, str]:
    """In dollars where all has a price, else as shares of the tokens."""
    if not cost.total_tokens or not cost.by_purpose:
        return {}
    if cost.unpriced_tokens:
        shares = sorted(cost.by_purpose.items(), key=lambda pair: -pair[1].tokens)
        parts = [f"{purpose} {share.tokens / cost.total_tokens:.0%}" for purpose, share in shares]
    else:
        shares = sorted(cost.by_purpose.items(), key=lambda pair: -pair[1].cost_usd)
        parts = [f"{purpose} ${share.cost_usd:.2f}" for purpose, share in shares]
    cached = f"; {cost.cached_tokens / cost.total_tokens:.0%} of the tokens came from a cache"
    return {"Spent on": ", ".join(parts) + cached * bool(cost.cached_tokens)}


def labelled(rows: Mapping[str, str]) -> Text:
    return Text("\n").join(Text.assemble((f"{name:<9} ", "bold"), printable(value)) for name, value in rows.items())


def whereabouts(summary: RunSummary, run: Run) -> dict[str, str]:
    """Where a local run's results are, and what to do next."""
    folder = run.checkpoint.relative_to(Path.cwd()) if run.checkpoint.is_relative_to(Path.cwd()) else run.checkpoint
    rows = {"Paper": str(run.file(layout.PAPER_PDF))} if summary.has_pdf else {"Folder": str(run.checkpoint)}
    if run.file(layout.TRIALS_CSV).exists():
        rows["Tables"] = f"{run.file(layout.TRIALS_CSV)}, and {layout.COMPARISONS_CSV} beside it"
    if run.file(layout.REPORT).exists():
        rows["Report"] = str(run.file(layout.REPORT))
    if run.file(layout.SHORT_REPORT).exists():
        rows["Summary"] = str(run.file(layout.SHORT_REPORT))
    if run.file(layout.PATCH).exists() and run.file(layout.PATCH).stat().st_size:
        rows |= {"Patch": str(run.file(layout.PATCH)), "Branch": command("export", folder, "--branch", "NAME")}
    rows["Dashboard"] = command("viz", folder)
    if summary.status in RESUMABLE:
        rows["Resume"] = command("resume", run.checkpoint)
    elif summary.status == "created" and summary.origin == "supplied":
        rows["Next"] = command("paper", run.checkpoint)
    return rows


def whereabouts_on_server(info: RunInfo, url: str) -> dict[str, str]:
    from ari_shared.base import local_secrets

    rows = {"Paper": command("--server", url, "get", info.run_id, layout.PAPER_PDF)} if info.has_pdf else {}
    if info.repository and info.gain:
        rows["Branch"] = command("--server", url, "export", info.run_id, "--branch", "NAME")
    own = local_secrets.find(url)
    page = f"{own.url}/?token={own.secret}" if own else f"{url}/"
    rows["Dashboard"] = f"{page}#/runs/{info.run_id}"
    if info.status in RESUMABLE and not info.active:
        rows["Resume"] = command("--server", url, "resume", info.run_id)
    return rows


def summary_text(summary: RunSummary, where: Mapping[str, str]) -> Text:
    rows = {
        "Run": summary.run_id,
        "Status": f"{summary.status}: {one_line(summary.message, 600)}" if summary.message else summary.status,
        "Nodes": f"{summary.nodes_finished} of {summary.nodes_planned} finished, {summary.nodes_valid} valid",
    }
    if summary.repository:
        rows["Source"] = summary.repository
    if summary.origin != "measured":
        rows["Origin"] = _ORIGINS[summary.origin].format(summary.replay_of)
    if not summary.nodes_planned or (summary.study and not summary.study.follows_search):
        del rows["Nodes"]
    cost = {"Cost": cost_in_words(summary.cost, summary.model), **_spending(summary.cost)}
    text = labelled({**rows, **findings(summary), **cost, **where})
    return Text("\n\n").join([*(study_tables(summary.study) if summary.study else []), text])
