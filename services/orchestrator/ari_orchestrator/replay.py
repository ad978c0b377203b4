"""A replay: every node's measurement and every design's trials, taken again with no model."""

import asyncio
import shutil
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from ari_orchestrator.runs import launch, own_environment
from ari_orchestrator.runs.journal import Journal, start_journal
from ari_orchestrator.runs.lease import is_held
from ari_orchestrator.search.baseline import baseline_outputs
from ari_orchestrator.studies.conclude import conclude
from ari_orchestrator.studies.execute import announce
from ari_orchestrator.studies.running import run_trials
from ari_shared.agentkit.measuring import measure
from ari_shared.base import files
from ari_shared.base.errors import BadInput, Conflict
from ari_shared.base.text import now, one_line
from ari_shared.config.run import RunConfig
from ari_shared.config.section import merged
from ari_shared.contracts.events import (
    DesignConcluded,
    DesignDeclared,
    Event,
    LineageDecided,
    NodeFinished,
    NodePlanned,
    NodeStarted,
    Remeasured,
    Settled,
    StageChanged,
)
from ari_shared.contracts.inputs import RunMeta
from ari_shared.contracts.jobs import PREPARE_ENVIRONMENT, EnvironmentRequest
from ari_shared.contracts.runs import Replay, ReplayedDesign, ReplayedNode, RunOutcome
from ari_shared.contracts.trials import Recipe
from ari_shared.runtime.task import Task
from ari_shared.science.analysis import Analysis
from ari_shared.store import layout, node_files
from ari_shared.store.journal import JournalReader, read_state
from ari_shared.store.ledger import ledger_of
from ari_shared.store.run_config import save_run_config
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run, Workspace, digest

STAGE = "replay "
"""Each node's replay is a stage whose name starts so."""
_OF_THE_ORIGINAL = (
    layout.LAUNCH_CONFIG, layout.META, layout.JOURNAL, layout.STEERING, layout.RECORDS, layout.STAGES, layout.LEDGER,
    layout.COST_SUMMARY, "*.log", ".*", f"*{layout.PUBLISH_RECORD}", f"*{layout.PUBLISH_HISTORY}", layout.REPRO_SANDBOX,
    layout.REPORT, layout.CLUSTER_JOBS, layout.JOB_TARGETS, layout.CORE_HOURS, layout.KEEP, layout.REPLAY,
)  # fmt: skip
"""What belongs to the original's own running, spending and publishing, and so is not copied."""


def require_replayable(run: Run) -> None:
    if Study(run).meta.supplied:
        raise BadInput(f"{run.id} has no measuring commands to replay: its results were not measured by this ARI")
    if is_held(run):
        raise Conflict(f"{run.id} is still running; replay it when it has ended")
    if not any(node.measurement for node in read_state(run).nodes.values()):
        raise BadInput(f"no node of {run.id} measured anything, so there is nothing to replay")


def create_replay(workspace: Workspace, original: Run, config: RunConfig, seeds: int | None = None) -> Run:
    """A new checkpoint with the original's tree, transcripts, receipts and paper. The original is only read."""
    study = Study(original)
    run = launch.new_run(workspace, f"replay {study.inputs.goal.title}")
    _copy(original.checkpoint, run.checkpoint, _OF_THE_ORIGINAL)
    _copy(original.experiments, run.experiments, (".*",))
    for node_id in read_state(original).nodes:
        _copy(original.records(node_id), run.records(node_id))
    start_journal(run, _history(original))
    of = study.meta.replay_of or study.meta.run_id
    files.write_json(run.file(layout.META), RunMeta(run_id=run.id, created_at=now(), replay_of=of))
    earlier = original.read_optional(layout.REPLAY, Replay)
    cost = earlier.original_cost if earlier else ledger_of(original).summary()
    report = Replay(replay_of=of, metric=study.contract.key, original_cost=cost, seeds=seeds)
    files.write_json(run.file(layout.REPLAY), report)
    free = {"budget": {"usd": 0, "tokens": 0, "charged_to": None}, "memory": {"backend": "files"}}
    save_run_config(run, RunConfig.model_validate(merged(config.model_dump(), free)))
    return run


def _history(original: Run) -> list[Event]:
    """The events of the nodes, designs and stages that came to an end, and the decisions without their effects."""
    events, state = JournalReader(original).read(), read_state(original)
    nodes = {event.node.id for event in events if isinstance(event, NodeFinished)}
    stages = {name for name, last in state.stages.items() if last.status != "running" and not name.startswith(STAGE)}
    decisions = [LineageDecided(record=one.record, finished_nodes=one.finished_nodes) for one in state.decisions]
    return decisions + [
        event
        for event in events
        if isinstance(event, (NodeFinished, DesignConcluded, Remeasured, Settled))
        or (isinstance(event, DesignDeclared) and event.design.id in state.conclusions)
        or (isinstance(event, (NodeStarted, NodePlanned)) and event.node_id in nodes)
        or (isinstance(event, StageChanged) and event.stage in stages)
    ]


def _copy(source: Path, target: Path, left_out: tuple[str, ...] = ()) -> None:
    """Folders are made afresh, since the original's may be read-only. A checkpoint that was moved may lack some."""
    for old in source.iterdir() if source.is_dir() else ():
        if any(fnmatchcase(old.name, pattern) for pattern in left_out):
            continue
        target.mkdir(parents=True, exist_ok=True)
        if old.is_dir() and not old.is_symlink():
            _copy(old, target / old.name)
        elif old.is_symlink() or not _linked(old, target / old.name):
            shutil.copy2(old, target / old.name, follow_symlinks=False)


def _linked(old: Path, new: Path) -> bool:
    """Only what never changes is shared: stored objects, which are named by their hashes, and datasets."""
    if old.parent.parent.name != "objects" and old.stat().st_size <= node_files.LARGE_BYTES:
        return False
    try:
        new.hardlink_to(old)
    except OSError:  # another file system, or one without links
        return False
    return True


async def replay(task: Task, journal: Journal) -> RunOutcome:
    """One node at a time, so that timings do not disturb each other."""
    study = Study(task.run)
    await _restore_packages(task, journal, study)
    report = task.run.read(layout.REPLAY, Replay).model_copy(update={"nodes": []})
    for node in list(journal.state.nodes.values()):
        if old := node.measurement:
            recipe = _without(study, old.recipe, baseline_outputs(study, journal.state.nodes.ancestors(node)))
            async with journal.stage(STAGE + (node.id if node.parents else "root")) as ending:
                new = await measure(task.scoped(task.id, node_id=node.id), node.id, recipe, old.seed)
                was, value = (_shown(taken.value(report.metric)) for taken in (old, new))
                ending.message = new.problem or f"{report.metric} = {value} (was {was})"
            report.nodes.append(
                ReplayedNode(node_id=node.id, name=node.name, command=old.recipe.command, old=old, new=new)
            )
    # The confirmation on the search's data holds only nodes, which were just measured.
    report.designs = [
        await _replay_design(task, journal, study, one, report.seeds)
        for one in study.results
        if one is not study.selection
    ]
    files.write_json(task.run.file(layout.REPLAY), report)
    if broken := next((one for one in report.designs if one.broken), None):
        return RunOutcome(status="failed", message=f"{broken.broken} trials of {broken.name} no longer measure")
    if report.broken:
        return RunOutcome(status="failed", message=f"{len(report.broken)} of {len(report.nodes)} no longer measure")
    count = len(report.nodes) + sum(one.trials for one in report.designs)
    return RunOutcome(status="done", message=f"replayed {count} measurements")


async def _replay_design(
    task: Task, journal: Journal, study: Study, old: Analysis, seeds: int | None
) -> ReplayedDesign:
    """Its new trials are kept beside the original's, on which the paper still rests."""
    design = old.design.model_copy(update={"fingerprint": f"replay-{digest(task.run.identity)}"})
    design.seeds = design.seeds[:seeds]
    is_whole = design.seeds == old.design.seeds  # or its verdicts could not be set beside the original's
    async with journal.stage(STAGE + design.name) as ending:
        trials = await run_trials(
            task.scoped(design.id), study, design, partial(announce, journal, STAGE + design.name, design)
        )
        new = await asyncio.to_thread(conclude, design, trials, study.contract, list(study.nodes))
        before, after = (_by_trial(one) for one in (old, new))
        found = ReplayedDesign(
            name=design.name,
            metric=old.metric,
            trials=len(after),
            same=sum(value == before.get(key) for key, value in after.items()),
            broken=sum(value is None and before.get(key) is not None for key, value in after.items()),
            old_means=_means(old),
            new_means=_means(new),
            old_verdicts=old.verdicts if is_whole else {},
            new_verdicts=new.verdicts if is_whole else {},
        )
        ending.message = f"{found.same} of {found.trials} trials gave the same {found.metric}"
    return found


def _by_trial(analysis: Analysis) -> dict[object, float | None]:
    return {
        (frozenset(one.levels.items()), one.seed): None if one.problem else one.value(analysis.metric)
        for one in analysis.trials
    }


def _means(analysis: Analysis) -> dict[str, float | None]:
    return {arm.name: arm.estimate.mean if arm.estimate else None for arm in analysis.arms}


def _without(study: Study, recipe: Recipe, outputs: list[str]) -> Recipe:
    """ARI 1.0 left some outputs among a node's files."""
    return recipe.model_copy(
        update={"snapshot": study.run.snapshots.keep(recipe.snapshot, lambda name, _: name not in outputs)}
    )


def _shown(value: float | None) -> str:
    return "nothing" if value is None else f"{value:.6g}"


async def _restore_packages(task: Task, journal: Journal, study: Study) -> None:
    """The very versions that the original had, even where its environment is gone and newer ones exist."""
    if study.environment is None:
        return
    if study.inputs.goal.environment:
        pins = study.environment.pins
        if changed := sorted(set(pins) - set((await own_environment.adopt(task)).pins)):
            await journal.notice(f"the environment no longer has {one_line(', '.join(changed), 300)}")
        return
    asked = EnvironmentRequest(requirements=study.inputs.goal.requirements)
    found = await task.call("packages", PREPARE_ENVIRONMENT, asked)
    if found.pins != study.environment.pins:
        found = await task.call("pins", PREPARE_ENVIRONMENT, EnvironmentRequest(requirements=study.environment.pins))
    files.write_json(task.run.file(layout.ENVIRONMENT), found)
