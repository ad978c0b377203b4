"""One node, from its proposal to its verdict."""

import asyncio
import logging
from dataclasses import replace

from ari_orchestrator.exports.node_folders import write_node_dir
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.search.baseline import (
    baseline_outputs,
    measure_baseline,
    require_scorer_ran,
    starting_files,
    stop_at_baseline,
)
from ari_orchestrator.search.combining import combined, measure_merge, merging, remeasure, rewritten_by
from ari_orchestrator.search.policy import Combine
from ari_orchestrator.search.proposal import propose
from ari_orchestrator.search.typed_in import unless_typed_in
from ari_shared.agentkit.memory import MemoryStore
from ari_shared.base import logs, telemetry
from ari_shared.base.errors import ENDS_EVERY_STEP, AriError, BudgetSpent
from ari_shared.base.text import now
from ari_shared.contracts.agent import RUN_NODE, NodeWork, RunNode
from ari_shared.contracts.evaluation import EVALUATE_NODE, EvaluateNode, Verdict
from ari_shared.contracts.events import NodeFinished, NodePlanned
from ari_shared.contracts.nodes import Merge, Node
from ari_shared.runtime.task import Task
from ari_shared.science.kept import steadiest_value
from ari_shared.science.state import RunState
from ari_shared.science.weighing import Remeasure, command_of, common_ancestor, needs_yardstick, trials_of, yardstick
from ari_shared.store.reports import files_changed
from ari_shared.store.study import Study

log = logging.getLogger(__name__)
ROOT_DIRECTION = "The plain, standard solution, with a measuring harness."
BASELINE_DIRECTION = "The user's own code, unchanged."
MERGED = "All the changes of its first parent, combined with this one: "
REWORKED = "Its two parents, reworked into one, perhaps without parts of either: "
TO_MERGE = "Merge another node's change into the parent, adapting it as needed. Its direction was: "
OTHER_COMMAND = "its measuring command cannot run its parent's code, so the two were not measured in the same way"


async def expand(task: Task, journal: Journal, study: Study, planning: asyncio.Lock, *, afresh: bool = False) -> None:
    """Only what would fail every node is raised. Any other failure is this node's result."""
    node = journal.state.nodes[task.node_id or ""]
    logs.scope.set(replace(logs.scope.get(), node_id=node.id))
    with telemetry.node_trace(task.run.id, node.id):
        if not node.name:
            async with planning:
                await journal.append(await _plan(task, journal, study, node, afresh))
        node = journal.state.nodes[node.id]  # the planner may have named other parents
        parent = study.nodes.parent(node)
        start = study.run.snapshots.put(None, {})
        work, sterile = NodeWork(snapshot=start), False
        try:
            if node.merge:
                work, verdict, sterile = await _merge(task, journal, study, node, node.merge)
            else:
                merge = await asyncio.to_thread(_both_parents, study, node)
                work.snapshot = start = merge.snapshot if merge else await asyncio.to_thread(_inheritance, study, node)
                work = await _work(task, journal, study, node, start, merge)
                sterile = _is_sterile(study, parent, start, work) and not merge
                verdict = await _evaluate(task, journal, study, node, work, sterile)
        except ENDS_EVERY_STEP:
            raise
        except AriError as error:
            log.warning("%s failed: %s", node.id, error)
            verdict = Verdict(valid=False, measurement=work.measurement, reason=str(error))
        if node.is_user_baseline and not verdict.valid:
            await stop_at_baseline(task, study, work.measurement, verdict.reason)
        if parent is None and not verdict.valid:
            await require_scorer_ran(task, study, work.job_ids)
        finished = _finished(node, work, verdict, sterile)
        finished.rewrites = await rewritten_by(study, finished)
        if node.merge:
            finished.name = f"merge:{node.name.partition(':')[2]}"
            # An agent that resolves a conflict may leave part of the change out, so its own account stands.
            is_reworked = node.merge.needs_agent and work.summary
            finished.summary = REWORKED + work.summary if is_reworked else MERGED + study.nodes.origin(node).summary
        if parent and await _is_incomparable(task, journal, study, finished, parent):
            finished.flags = [*finished.flags, OTHER_COMMAND]
        if problem := await asyncio.to_thread(write_node_dir, study, finished):
            await journal.notice(f"{task.run.node_dir(node.id)} is incomplete ({problem}); the node's result is kept")
        memory = MemoryStore.open(task.run, task.config.memory)
        await asyncio.to_thread(memory.remember_result, finished, study.contract.key)
        await journal.append(NodeFinished(node=finished, waits=True))


async def _is_incomparable(task: Task, journal: Journal, study: Study, node: Node, parent: Node) -> bool:
    """A new command raises no doubt if it can measure the parent too."""
    if not (node.has_real_data and parent.has_real_data and needs_yardstick(parent, node)):
        return False
    if not trials_of(journal.state, parent, command_of(node)):
        await remeasure(task, journal, study, Remeasure(parent, 0, node))
    return yardstick(journal.state, parent, node) is parent


async def _plan(task: Task, journal: Journal, study: Study, node: Node, afresh: bool) -> NodePlanned:
    if node.merge:
        origin = study.nodes.origin(node)
        direction = origin.original_direction or origin.summary
        return NodePlanned(node_id=node.id, label="other", raw_label="merge", direction=direction)
    if requested := journal.state.assigned.get(node.id):
        return NodePlanned(node_id=node.id, label="other", raw_label="requested", direction=requested)
    if node.parents:
        return await propose(task, study, journal.state, node, afresh=afresh)
    direction = BASELINE_DIRECTION if node.is_user_baseline else ROOT_DIRECTION
    return NodePlanned(node_id=node.id, label="draft", raw_label="", direction=direction)


def _inheritance(study: Study, node: Node) -> str:
    if (parent := study.nodes.parent(node)) is None:
        return starting_files(study)
    inherited = study.inherited(node)
    return study.run.snapshots.keep(parent.bequest, lambda name, _: name in inherited)


def _both_parents(study: Study, node: Node) -> Merge | None:
    """Where the planner named two."""
    if len(node.parents) < 2:
        return None
    one, other = (study.nodes[parent] for parent in node.parents)
    return combined(study, Combine(one, other, common_ancestor(study.nodes, one, other)))


async def _merge(
    task: Task, journal: Journal, study: Study, node: Node, merge: Merge
) -> tuple[NodeWork, Verdict, bool]:
    """A merge of the train that does not work just fails, since others stand on its files. The policy tries again."""
    parent, source = (study.nodes[one] for one in node.parents)
    work = NodeWork(snapshot=merge.snapshot)

    def refused(reason: str, *, sterile: bool = False) -> tuple[NodeWork, Verdict, bool]:
        return work, Verdict(valid=False, measurement=None, reason=reason), sterile

    if not merge.needs_agent:
        if (merge.snapshot, merge.command) == (parent.code, command_of(parent)):
            return refused(f"{parent.id} already has this change", sterile=True)
        work = await measure_merge(task, study, node, merge)
        verdict = await _evaluate(task.part("merged"), journal, study, node, work, sterile=False, reviewed=True)
        verdict.scientific_score, verdict.axis_scores = source.score, source.axis_scores
        verdict.flags += [flag for flag in source.flags if flag != OTHER_COMMAND]
        if verdict.valid or not merge.ordered:
            return work, verdict, False
        merge = merge.model_copy(update={"problem": verdict.reason})
    if not task.model("coding").strategy.reads_instructions:
        return refused("the changes do not merge by themselves, and the model is too small to merge them")
    try:
        work = await _work(task, journal, study, node, merge.snapshot, merge)
        sterile = _is_sterile(study, parent, parent.bequest, work)
        return work, await _evaluate(task, journal, study, node, work, sterile), sterile
    except BudgetSpent as error:  # or the merges behind it would wait for ever
        return refused(str(error))


async def _work(task: Task, journal: Journal, study: Study, node: Node, start: str, merge: Merge | None) -> NodeWork:
    if node.is_user_baseline and (taken := await measure_baseline(task, study)):
        return NodeWork(snapshot=start, measurement=taken, summary=BASELINE_DIRECTION, job_ids=[taken.job_id])
    parent, ancestors = study.nodes.parent(node), study.nodes.ancestors(node)
    request = RunNode(
        label=node.label,
        direction=node.eval_summary or "",
        snapshot=start,
        outputs=baseline_outputs(study, ancestors),
        ancestor_ids=[one.id for one in ancestors],
        parent_summary=_summary(study, journal.state, parent) if parent else "",
        parent_command=merge.command if merge else command_of(parent) if parent else "",
        merging=merging(study, node, merge) if merge else None,
        advice=journal.state.advice,
    )
    return await task.call("agent", RUN_NODE, request)


def _summary(study: Study, state: RunState, parent: Node) -> str:
    value = steadiest_value(state, parent, study.contract.key)
    if parent.status == "running":
        return ""
    return f"It failed: {parent.error_log}" if value is None else f"It measured {study.contract.key} = {value:.10g}."


def _is_sterile(study: Study, parent: Node | None, start: str | None, work: NodeWork) -> bool:
    """Nothing new was tried: the same files, measured by the same command."""
    if parent is None:
        return False
    recipe, before = work.measurement.recipe if work.measurement else None, parent.measurement
    entries = study.run.snapshots.entries
    changes = files_changed(entries(start), entries(recipe.snapshot if recipe else work.snapshot))
    same_command = recipe is None or (before is not None and before.recipe.command == recipe.command)
    return same_command and not changes.written and not changes.deleted


async def _evaluate(
    task: Task, journal: Journal, study: Study, node: Node, work: NodeWork, sterile: bool, *, reviewed: bool = False
) -> Verdict:
    if work.measurement is None:
        return Verdict(valid=False, measurement=None, reason=work.problem)
    if sterile:
        return Verdict(valid=False, measurement=work.measurement, reason="it changed neither a file nor the command")
    parent = study.nodes.parent(node)
    request = EvaluateNode(
        direction=(TO_MERGE if node.merge else "") + (node.eval_summary or ""),
        summary=work.summary,
        measurement=work.measurement,
        parent_value=steadiest_value(journal.state, parent, study.contract.key) if parent else None,
        parent_snapshot=parent.measurement.recipe.snapshot if parent and parent.measurement else None,
        is_user_baseline=node.is_user_baseline,
        reviewed=reviewed,
    )
    verdict = await task.call("evaluate", EVALUATE_NODE, request)
    return verdict if node.is_user_baseline or reviewed else await unless_typed_in(task, study, verdict)


def _finished(node: Node, work: NodeWork, verdict: Verdict, sterile: bool) -> Node:
    changes = {
        "status": "success" if verdict.valid else "failed",
        "eval_summary": verdict.reason,
        "score": verdict.scientific_score,
        "axis_scores": verdict.axis_scores,
        "axis_rationales": verdict.axis_rationales,
        "comparison_found": verdict.comparison_found,
        "sterile": sterile,
        "summary": work.summary,
        "job_ids": work.job_ids,
        "has_real_data": verdict.valid,
        "trace_log": work.trace_log,
        "error_log": None if verdict.valid else verdict.reason,
        "completed_at": now(),
        "snapshot": work.snapshot,
        "measurement": verdict.measurement,
        "flags": verdict.flags,
        "trace_id": telemetry.trace_id(),
    }
    return node.model_copy(update=changes)
