"""Flagging the leaves that cannot be graded fairly, and leaving them out of the score."""

import asyncio
import re
from collections import Counter

from ari_judge import papers, rubrics
from ari_judge.strategy import strategy
from ari_shared.base import files
from ari_shared.base.errors import BadReply
from ari_shared.base.operations import Data, Nothing
from ari_shared.base.prompts import templates
from ari_shared.base.text import now
from ari_shared.contracts.ors_rubrics import AUDIT_RUBRIC, Audit, AuditStamp, Flag, RubricMeta, TaskNode
from ari_shared.model.client import Model
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout

render = templates(__file__)
LEAVES_PER_CALL = 60
REGENERATE_ABOVE = 0.2
_VAGUE = re.compile(
    r"\b((appropriate|clear|proper)(ly)?|reasonabl[ey]|good|decent|nice|well (organi[sz]ed|structured)|well-\w+)\b",
    re.IGNORECASE,
)


class AuditFindings(Data):
    vague: list[int] = []
    unverifiable: list[int] = []


def mechanical_flags(leaves: list[TaskNode], paper: str) -> dict[str, set[Flag]]:
    quotes, copies = papers.Quotes(paper), Counter(papers.plain(leaf.requirements) for leaf in leaves)
    flags: dict[str, set[Flag]] = {leaf.id: set() for leaf in leaves}
    quoting = any(leaf.rationale_from_paper for leaf in leaves)  # a plain PaperBench rubric has no quotes to check
    for leaf in leaves:
        if _VAGUE.search(leaf.requirements):
            flags[leaf.id].add("vague_qualifier")
        if quoting and not (leaf.rationale_from_paper and quotes.found(leaf.rationale_from_paper.quote)):
            flags[leaf.id].add("no_paper_evidence")
        if copies[papers.plain(leaf.requirements)] > 1:
            flags[leaf.id].add("duplicate")
    return flags


def excluded_leaves(root: TaskNode) -> dict[str, str]:
    """By id, why a leaf does not count. A vague one still does; so does the first of several copies.

    No category is left out whole: a bad rubric must not turn into a score for code alone.
    """
    excluded, counted = dict[str, str](), set[str]()
    for leaf in root.leaves:
        wording = papers.plain(leaf.requirements)
        if flag := next((flag for flag in leaf.flags if flag in ("no_paper_evidence", "unverifiable")), None):
            excluded[leaf.id] = flag
        elif "duplicate" in leaf.flags and wording in counted:
            excluded[leaf.id] = "duplicate"
        else:
            counted.add(wording)
    remaining = {leaf.category for leaf in root.leaves if leaf.id not in excluded}
    return {leaf.id: excluded[leaf.id] for leaf in root.leaves if leaf.id in excluded and leaf.category in remaining}


@handles(AUDIT_RUBRIC)
async def audit_rubric(task: Task, _: Nothing) -> Audit:
    loaded = rubrics.of_run(task.run)
    if loaded is None:
        return Audit(skipped_reason=strategy(task).no_rubric or "there is no rubric to audit")
    leaves = loaded.root.leaves
    flags, audit = mechanical_flags(leaves, papers.of_run(task.run)), Audit(audited_path=layout.ORS_RUBRIC)
    if not strategy(task).no_rubric:
        model = task.model("rubric_audit")
        audit.auditor_model = model.facts.name
        starts = range(0, len(leaves), LEAVES_PER_CALL)
        await asyncio.gather(*(_ask(model, start, loaded, flags, audit.warnings) for start in starts))
    for leaf in leaves:
        if flags[leaf.id] or leaf.flags:
            leaf.flags = sorted(flags[leaf.id])

    audit.by_flag = dict(Counter(flag for leaf in leaves for flag in leaf.flags))
    audit.flags_count, audit.leaves_total = sum(audit.by_flag.values()), len(leaves)
    audit.leaves_flagged = sum(bool(leaf.flags) for leaf in leaves)
    audit.regen_recommended = audit.leaves_flagged > REGENERATE_ABOVE * len(leaves)
    stamp = AuditStamp(auditor_model=audit.auditor_model, audited_at=now(), flags_count=audit.flags_count)
    document = loaded.rewritten(audit=stamp.model_dump())
    files.write_json(task.run.file(layout.ORS_RUBRIC), document)
    meta = task.run.read_optional(layout.ORS_RUBRIC_META, RubricMeta)
    if meta and meta.rubric_sha256 != (sha256 := rubrics.rubric_sha256(document)):
        meta.rubric_sha256 = sha256
        files.write_json(task.run.file(layout.ORS_RUBRIC_META), meta.model_dump(exclude_none=True))
    return audit


async def _ask(
    model: Model, start: int, loaded: rubrics.Loaded, flags: dict[str, set[Flag]], warnings: list[str]
) -> None:
    batch = dict(enumerate(loaded.root.leaves[start : start + LEAVES_PER_CALL], 1))
    prompt = render("audit.md", leaves=batch, paper_only=loaded.audits)
    try:
        findings = await model.ask(f"audit{start}", prompt, AuditFindings, temperature=0)
    except BadReply as error:
        warnings.append(f"leaves {start + 1} to {start + len(batch)} were audited by rule only: {error}")
        return
    for number in batch.keys() & findings.vague:
        flags[batch[number].id].add("vague_qualifier")
    for number in batch.keys() & findings.unverifiable:
        flags[batch[number].id].add("unverifiable")
