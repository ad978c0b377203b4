"""The jobs that the policy asks for besides experiments: merges, and measuring a node again."""

import asyncio

from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.search.policy import Combine
from ari_shared.agentkit import showing
from ari_shared.agentkit.measuring import is_timed_alone, measure, measurement_from, measuring_job
from ari_shared.base import telemetry
from ari_shared.contracts.agent import Merging, NodeWork
from ari_shared.contracts.events import Remeasured
from ari_shared.contracts.jobs import RUN_SERIES, SeriesRequest
from ari_shared.contracts.nodes import Merge, Node
from ari_shared.contracts.trials import Recipe, Trial
from ari_shared.runtime.task import Task
from ari_shared.science.trials import rerun_of
from ari_shared.science.weighing import Remeasure, command_of, reference, trials_of
from ari_shared.store.merging import merge_snapshots
from ari_shared.store.rewriting import rewritten_by_last
from ari_shared.store.study import Study
from ari_shared.store.workspace import digest

COMMAND = "the measuring command"


def combined(study: Study, move: Combine) -> Merge:
    """What it is merged onto may be a merge that is still being measured."""
    sides = [_files_and_command(node) for node in (move.base, move.onto, move.source)]
    snapshot, conflicts = merge_snapshots(study.run.snapshots, *(files for files, _ in sides))
    was, ours, theirs = (command for _, command in sides)
    return Merge(
        base=move.base.id,
        snapshot=snapshot,
        command=theirs if theirs and ours in (was, "") else ours,
        conflicts=conflicts + [COMMAND] * (len({was, ours, theirs} - {""}) == 3),
        problem=move.problem,
        ordered=move.ordered,
    )


def _files_and_command(node: Node) -> tuple[str | None, str]:
    if node.merge and node.status == "running":
        return node.merge.snapshot, node.merge.command
    return node.bequest, command_of(node)


async def rewritten_by(study: Study, node: Node) -> list[str]:
    """For `Node.rewrites`."""
    line = study.nodes.line(node)
    snapshots = [_files_and_command(one)[0] for one in line]
    places = await asyncio.to_thread(rewritten_by_last, study.run.snapshots, snapshots) if node.parents else []
    return list(dict.fromkeys(study.nodes.origin(line[place]).id for place in places))


async def measure_merge(task: Task, study: Study, node: Node, merge: Merge) -> NodeWork:
    """With the longer time limit of its parents, and whatever resources either asked for."""
    nodes = [study.nodes[merge.base], *(study.nodes[one] for one in node.parents)]
    recipes = [one.measurement.recipe for one in nodes if one.measurement]
    recipe = Recipe(command=merge.command, snapshot=merge.snapshot, seconds=max(one.seconds for one in recipes))
    for one in recipes:
        recipe.resources |= one.resources
        recipe.captions |= one.captions
    taken = await measure(task, "merged", recipe)
    jobs = [taken.job_id, *filter(None, [taken.scorer_job_id, taken.check_job_id])]
    return NodeWork(snapshot=merge.snapshot, measurement=taken, job_ids=jobs)


def merging(study: Study, node: Node, merge: Merge) -> Merging:
    """What the agent is told."""
    ours, theirs = (_files_and_command(study.nodes[one])[0] for one in node.parents)
    base = study.nodes[merge.base].bequest
    return Merging(base=base, ours=ours, theirs=theirs, conflicts=merge.conflicts, problem=merge.problem)


async def remeasure(task: Task, journal: Journal, study: Study, move: Remeasure) -> None:
    command = command_of(move.like)
    part = task.scoped(f"again/{move.node.id}/{digest(command, 8)}", node_id=move.node.id)
    with telemetry.trial_span(task.run.id, move.node.id, {"ari.seed": move.seed}):
        if move.beside:
            trials = await _in_turns(part, journal, study, move, move.beside)
        elif first := trials_of(journal.state, move.node, command).get(0):
            trials = [await measure(part, f"seed{move.seed}", first.recipe, move.seed)]
        else:
            trials = [await _under_new_command(part, study, move.node, move.like)]
    await journal.append(*(Remeasured(trial=trial) for trial in trials))


async def _in_turns(task: Task, journal: Journal, study: Study, move: Remeasure, beside: Remeasure) -> list[Trial]:
    """Back to back on one machine. Each goes first every other time, so that a drift favours neither."""
    firsts = {one.node.id: trials_of(journal.state, one.node, command_of(one.like))[0] for one in (move, beside)}
    recipes = {node_id: rerun_of(first) for node_id, first in firsts.items()}
    seeds, timed = range(move.seed, move.seed + move.turns), is_timed_alone(study)
    order = [(node_id, seed) for seed in seeds for node_id in sorted(recipes, reverse=seed % 2 == 1)]
    jobs = [measuring_job(study, recipes[node_id], seed).model_copy(update={"timed": timed}) for node_id, seed in order]
    step = f"seeds{move.seed}+{move.turns}"
    series = await task.call(step, RUN_SERIES, SeriesRequest(jobs=jobs, alone=False))
    trials = []
    for (node_id, seed), receipt in zip(order, series.receipts, strict=True):
        as_node = task.scoped(task.id, node_id=node_id)
        trials.append(await measurement_from(as_node, f"{step}.{node_id}.{seed}", study, recipes[node_id], receipt))
    return trials


async def _under_new_command(task: Task, study: Study, node: Node, like: Node) -> Trial:
    """New files that the command cannot do without are harness, unless they are a whole program of their own."""
    assert like.measurement
    store, recipe = study.run.snapshots, like.measurement.recipe

    async def attempt(step: str, snapshot: str | None) -> Trial:
        trial = await measure(task, step, recipe.model_copy(update={"snapshot": snapshot}))
        lacks = "" if trial.value(study.contract.key) is not None else f"it gave no {study.contract.key}"
        return trial.model_copy(update={"problem": trial.problem or lacks})

    trial = await attempt("as_it_is", node.code)
    own, its = store.entries(node.code), store.entries(like.code)
    added = {name: entry for name, entry in its.items() if name not in own}
    if not trial.problem or not added:
        return trial
    old = command_of(reference(study.nodes, like) or node) + f" {command_of(node)}"
    without_old = await asyncio.to_thread(store.keep, like.code, lambda name, _: not showing.is_named(name, old))
    if without_old != like.code and not (await attempt("alone", without_old)).problem:
        return trial
    return await attempt("with_harness", await asyncio.to_thread(store.put, node.code, added))
