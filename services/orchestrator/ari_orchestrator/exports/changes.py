"""What a run gives back to a repository: commits, `changes.patch`, and a report of one page."""

import re
import textwrap
from base64 import b64encode
from collections.abc import Iterable, Mapping

from ari_orchestrator.runs.summary import summarise
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.prompts import templates
from ari_shared.base.text import one_line
from ari_shared.contracts.repositories import Changes, Commit, FileChange
from ari_shared.contracts.runs import Figure, RunSummary
from ari_shared.science.kept import KeptChange
from ari_shared.store import layout
from ari_shared.store.branches import as_patch
from ari_shared.store.snapshots import Entry, differing
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

render = templates(__file__, "templates")
MOST_ROWS = 12


def changes_of(run: Run) -> Changes:
    study = Study(run)
    if (source := study.inputs.repository) is None:
        raise BadInput(f"{run.id} has no changes to export, since its goal has no `## Repository`")
    changes = Changes(source=source, verdict=verdict_of(summarise(run)))
    if source.uncommitted:
        message = "Add the uncommitted changes that ARI started from\n\nThe later commits were measured on these.\n"
        changes.uncommitted = Commit(message=message, files=_files(study, source.uncommitted, study.repository_files))
    changes.gains = _gains(study)
    return changes


def _gains(study: Study) -> list[Commit]:
    gains = []
    for kept in _kept(study):
        before, after = (study.run.snapshots.entries(node.code) for node in (kept.before, kept.after))
        if changed := _files(study, differing(before, after), after):
            gains.append(Commit(message=_message(study, kept), files=changed))
    return gains


def patch_of(run: Run) -> bytes:
    """The kept changes, to be applied to the repository or else to the baseline's files."""
    study = Study(run)
    if not (gains := _gains(study)):
        return b""
    start = study.repository_files or run.snapshots.entries(study.kept[0].before.code)
    touched = {file.path.removeprefix(_prefix(study)) for commit in gains for file in commit.files}
    return as_patch(_files(study, sorted(touched & start.keys()), start), gains)


def write_changes(run: Run) -> None:
    if Study(run).inputs.repository:
        files.write(run.file(layout.PATCH), patch_of(run))


def write_short_report(run: Run) -> None:
    study, summary = Study(run), summarise(run)
    kept, entries = _kept(study), run.snapshots.entries
    rows = [
        (_subject(one), _effect(one), ", ".join(differing(entries(one.before.code), entries(one.after.code))))
        for one in kept
    ]
    used = {one.node.id for one in kept}
    others = [node for node in study.nodes.values() if node.parents and not node.merge and node.id not in used]
    page = render(
        "short_report.md", study=study, run=summary, verdict=verdict_of(summary), rows=rows, others=others,
        most=MOST_ROWS, text=_as_text,
    )  # fmt: skip
    files.write(run.file(layout.SHORT_REPORT), page + "\n")


def verdict_of(summary: RunSummary) -> str:
    if summary.study and not summary.study.follows_search:
        return f"The study has {summary.study.size}; ari status shows its effects."
    if not (summary.baseline and summary.best):
        return "Nothing has been measured yet."
    data = "the test data" if summary.held_out else "the search's own workload"
    if summary.gain is False:
        return summary.unsettled or f"No gain: on {data}, nothing beat the baseline by more than noise."
    if summary.best.node_id == summary.baseline.node_id:
        return "No change has beaten the baseline."
    values = f"{summary.metric} went from {_figure(summary.baseline)} to {_figure(summary.best)}"
    trust = f"Fresh runs on {data} confirm it" if summary.gain else "No reruns have confirmed it"
    return f"{values}{_percent(summary.baseline.value, summary.best.value, ', or {}')}. {trust}."


def _figure(figure: Figure) -> str:
    if (runs := figure.confirmed) and runs.low != runs.high:
        return f"{figure.value:.4g} (95% interval {runs.low:.4g} to {runs.high:.4g}, {runs.n} runs)"
    return f"{figure.value:.10g}"


def _percent(before: float, after: float, form: str) -> str:
    return form.format(f"{100 * (after - before) / abs(before):+.3g}%") if before else ""


def _kept(study: Study) -> list[KeptChange]:
    return study.kept if study.has_nodes else []


def _subject(kept: KeptChange) -> str:
    return textwrap.shorten(kept.title, 72, placeholder="...") or "Keep a measured change"


def _effect(kept: KeptChange) -> str:
    values = kept.value_before, kept.value_after
    return f"{values[0]:.6g} -> {values[1]:.6g}{_percent(*values, ' ({})')}"


def _message(study: Study, kept: KeptChange) -> str:
    """A model wrote the description, so no line of it may start as a patch does."""
    subject, contract = _subject(kept), study.contract
    rest = one_line(kept.description, 1000).removeprefix(subject).lstrip(". ")
    detail = re.sub(r"(?m)^(?=-|diff |From |Index:)", " ", textwrap.fill(rest, 72))
    way = "Higher" if contract.higher_is_better else "Lower"
    effect = f"{contract.key}: {_effect(kept)}\n{way} is better; {kept.how}."
    trailers = f"ARI-Run: {study.run.identity}\nARI-Node: {kept.node.id}"
    return "\n\n".join(filter(None, [subject, detail, effect, trailers])) + "\n"


def _prefix(study: Study) -> str:
    return study.inputs.repository.prefix if study.inputs.repository else ""


def _files(study: Study, names: Iterable[str], entries: Mapping[str, Entry]) -> list[FileChange]:
    prefix, store = _prefix(study), study.run.snapshots

    def change(name: str) -> FileChange:
        if (entry := entries.get(name)) is None:
            return FileChange(path=prefix + name, mode="0")
        mode = "120000" if entry.link else "100755" if entry.executable else "100644"
        content = b64encode(store.object_path(entry.sha256).read_bytes())
        return FileChange(path=prefix + name, mode=mode, content=content)

    return list(map(change, names))


def _as_text(words: str, limit: int = 140) -> str:
    return re.sub(r"([\\|<>\[\]*`&]|(?<!\w)_)", r"\\\1", one_line(words, limit))
