"""One node in full, the way from the baseline to the best one, and one job."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from ari_orchestrator.exports.views import exported_node
from ari_shared.agentkit.memory import MemoryStore
from ari_shared.agentkit.react import Observation
from ari_shared.base import files
from ari_shared.base.errors import NotFound
from ari_shared.base.text import one_line, shorten
from ari_shared.bundle.withholding.withheld import Withheld
from ari_shared.config.memory import MemoryConfig
from ari_shared.contracts.gains import Gains, Worth
from ari_shared.contracts.nodes import Node
from ari_shared.contracts.reading import Exchange, JobBrief, JobDetail, NodeDetail, Score, SourceFile, ToolUse
from ari_shared.contracts.runs import Replay
from ari_shared.model.messages import Turn
from ari_shared.science.analysis import Arm
from ari_shared.science.confirmation import reruns_of
from ari_shared.store import layout, node_files
from ari_shared.store.datasets import content_hash
from ari_shared.store.results import Stream, job_output
from ari_shared.store.snapshots import Entry, differing
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

MAX_FILES = 100
MAX_FILE_BYTES = 200_000
MAX_DIFF_LINES = 3000
"""Comparing takes quadratic time at worst."""
LOG_BYTES = 32_000
MAX_RESULT_CHARS = 8000


def node_detail(study: Study, node_id: str, withheld: Withheld | None = None) -> NodeDetail:
    """With `withheld`, for readers who may not see the user's data."""
    if node_id not in (nodes := study.nodes):
        raise NotFound(f"{study.run.id} has no node {node_id}")
    run, node = study.run, nodes[node_id]
    transcript, arm = _transcript(run, node), study.arm(node.id)
    sources, left_out = _files_against(run, node, nodes.parent(node), withheld)
    return NodeDetail(
        node=exported_node(run, nodes, node),
        reason=node.eval_summary or "",
        scores=[
            Score(axis=axis, value=value, rationale=node.axis_rationales.get(axis, ""))
            for axis, value in node.axis_scores.items()
        ],
        files=sources,
        files_left_out=left_out,
        jobs=list(_jobs(study, node, transcript, arm)),
        reruns=reruns_of(arm) if arm else None,
        transcript=transcript,
        memory=MemoryStore(run, MemoryConfig()).of(node.id),
    )


def _entries(run: Run, node: Node, parent: Node | None) -> list[dict[str, Entry]]:
    """The node's and its parent's. Of a repository, only the files that either has changed."""
    base = run.snapshots.base_entries
    both = [run.snapshots.entries(node.code), run.snapshots.entries(parent.code) if parent else dict(base)]
    changed = {name for entries in both for name in differing(base, entries)}
    names = [name for name in changed if not node_files.is_a_tools(name) and not node_files.is_secret(name)]
    return [{name: entries[name] for name in names if name in entries} for entries in both]


def _files_against(
    run: Run, node: Node, parent: Node | None, withheld: Withheld | None
) -> tuple[list[SourceFile], int]:
    """Changed files first, and how many did not fit."""
    if not node.snapshot and not node.measurement:
        return [], 0
    new, old = _entries(run, node, parent)
    names = sorted(new.keys() | old.keys(), key=lambda name: (new.get(name) == old.get(name), name))
    shown = [_source(run, name, new.get(name), old.get(name), withheld) for name in names[:MAX_FILES]]
    return shown, len(names) - len(shown)


def _source(run: Run, name: str, new: Entry | None, old: Entry | None, withheld: Withheld | None) -> SourceFile:
    def text(entry: Entry | None) -> str | None:
        if entry and withheld and withheld(name, entry):
            return f"Withheld: {entry.size:,} bytes, SHA-256 {entry.sha256}"
        return node_files.text_of(run.snapshots, entry, MAX_FILE_BYTES) if entry else ""

    source = SourceFile(path=name, size=new.size if new else 0, change="unchanged", text=text(new))
    if new != old:
        source.change = "modified" if new and old else "added" if new else "deleted"
        source.diff = _diff(text(old), source.text)
    return source


def _diff(old: str | None, new: str | None) -> str:
    if old is None or new is None or max(old.count("\n"), new.count("\n")) > MAX_DIFF_LINES:
        return ""
    return "\n".join(list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:])


def _transcript(run: Run, node: Node) -> list[Exchange]:
    """From the records that let the agent's task be delivered again. A small model's tries each have a folder."""
    folder = run.records(f"{node.id}/agent")
    turns = [path for glob in ("turn*.json", "try*/turn*.json") for path in folder.glob(glob)]
    turns.sort(key=lambda path: [int(number) for number in re.findall(r"\d+", str(path.relative_to(folder)))])
    return [_exchange(path) for path in turns if path.stem.removeprefix("turn").isdecimal()]


def _exchange(path: Path) -> Exchange:
    turn, uses = files.read_json(path, Turn), []
    for position, call in enumerate(turn.calls):
        record = path.with_name(f"{path.stem.replace('turn', 'tool')}.{position}.json")
        seen = files.read_json(record, Observation) if record.exists() else None
        result, job_ids = (shorten(seen.text, MAX_RESULT_CHARS), seen.job_ids) if seen else (None, [])
        uses.append(ToolUse(name=call.name, arguments=call.arguments, result=result, job_ids=job_ids))
    return Exchange(text=turn.text, tools=uses)


def _jobs(study: Study, node: Node, transcript: list[Exchange], arm: Arm | None) -> Iterator[JobBrief]:
    replay = study.run.read_if_sound(layout.REPLAY, Replay)
    replays = [one.new for one in replay.nodes if one.node_id == node.id] if replay else []
    reruns = arm.trials if arm else []
    roles = {one.job_id: "rerun" for one in reruns} | {one.job_id: "replay" for one in replays}
    ids = [job_id for exchange in transcript for use in exchange.tools for job_id in use.job_ids]
    for taken in filter(None, (node.measurement, *reruns, *replays)):
        ids += filter(None, (taken.job_id, taken.scorer_job_id))
    for job_id in dict.fromkeys(ids):
        if job_id and study.run.has_receipt(job_id):
            receipt = study.receipt(job_id)
            yield JobBrief(
                job_id=job_id,
                role=roles.get(job_id, receipt.request.purpose),
                command=one_line(receipt.request.command),
                state=receipt.state,
                seconds=receipt.seconds,
            )


def job_detail(run: Run, job_id: str) -> JobDetail:
    if not run.has_receipt(job_id):
        raise NotFound(f"{run.id} has no finished job {job_id}")
    receipt = Study(run).receipt(job_id)
    (out, out_hash), (err, err_hash) = (_log(run, job_id, stream) for stream in get_args(Stream))
    intact = (out_hash, err_hash) == (receipt.stdout_sha256, receipt.stderr_sha256)
    return JobDetail(receipt=receipt, stdout=out, stderr=err, logs_match=intact)


def _log(run: Run, job_id: str, stream: Stream) -> tuple[str, str]:
    """Its two ends, and the hash of the whole."""
    path = run.job_log(job_id, stream)
    return (job_output(run, job_id, stream, LOG_BYTES), content_hash(path)) if path.exists() else ("", "")


def gains_of(study: Study, withheld: Withheld | None = None) -> Gains:
    if not (study.has_nodes and study.baseline and study.best):
        return Gains()
    found, left_out = _files_against(study.run, study.best, study.baseline, withheld)
    changed = [file for file in found if file.change != "unchanged"]
    gains = Gains(files=changed, files_left_out=left_out if changed == found else 0)
    for change in study.kept:
        if study.ablation and (without := study.ablation.comparison(change.left_out)):
            verdict, restores = study.ablation.verdicts[change.left_out], [one.id for one in change.replaces]
            gains.worth[change.node.id] = Worth(without=without, verdict=verdict, restores=restores)
    return gains
