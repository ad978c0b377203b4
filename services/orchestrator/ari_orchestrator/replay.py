"""A replay: every node's measuring command, run again on its snapshot, with no model."""

import os
import shutil
from pathlib import Path

from ari_orchestrator import launch, old_runs
from ari_orchestrator.journal import Journal, JournalReader, start_journal
from ari_orchestrator.lease import last_owner
from ari_shared import files, node_files
from ari_shared.config.run import RunConfig, save_run_config
from ari_shared.config.section import merged
from ari_shared.contracts.events import NodeFinished, NodeStarted
from ari_shared.contracts.inputs import RunMeta
from ari_shared.contracts.jobs import PREPARE_ENVIRONMENT, EnvironmentRequest
from ari_shared.contracts.runs import REPLAY_FILE, Replay, ReplayedNode, RunOutcome
from ari_shared.errors import BadInput, Conflict
from ari_shared.measuring import measure
from ari_shared.study import Study
from ari_shared.task import Task
from ari_shared.text import now
from ari_shared.workspace import Run, Workspace

_OF_THE_ORIGINAL = (
    "launch_config.json", "meta.json", "journal", "steering", "records", "stages", "cost_*", "*.log", ".*",
    "publish_record.json", "repro_sandbox", "report.html", "cluster_jobs", "job_targets", "core_hours", "KEEP",
    REPLAY_FILE,
)  # fmt: skip
"""What belongs to the original's own running, spending and publishing, and so is not copied."""


def require_replayable(run: Run) -> None:
    if old_runs.is_old(run) or Study(run).meta.supplied:
        raise BadInput(f"{run.id} has no measuring commands to replay: its results were not measured by this ARI")
    if (owner := last_owner(run)) and owner.alive:
        raise Conflict(f"{run.id} is still running; replay it when it has ended")
    if not run.file("tree.json").exists() or not any(node.measurement for node in Study(run).nodes.values()):
        raise BadInput(f"no node of {run.id} measured anything, so there is nothing to replay")


def create_replay(workspace: Workspace, original: Run, config: RunConfig) -> Run:
    """A new checkpoint with the original's tree, receipts and paper. The original is only read."""
    study = Study(original)
    run = launch.new_run(workspace, f"replay {study.inputs.goal.title}")
    _copy(original.checkpoint, run.checkpoint, _OF_THE_ORIGINAL)
    if original.experiments.is_dir():
        _copy(original.experiments, run.experiments, (".*",))
    nodes = [event for event in JournalReader(original).read() if isinstance(event, NodeStarted | NodeFinished)]
    ended = {event.node.id for event in nodes if isinstance(event, NodeFinished)}
    start_journal(run, [one for one in nodes if isinstance(one, NodeFinished) or one.node_id in ended])
    meta = RunMeta(run_id=run.id, created_at=now(), replay_of=study.meta.replay_of or original.id)
    files.write_json(run.file("meta.json"), meta)
    free = {"budget": {"usd": 0, "tokens": 0, "charged_to": None}, "memory": {"backend": "files"}}
    save_run_config(run, RunConfig.model_validate(merged(config.model_dump(), free)))
    return run


def _copy(source: Path, target: Path, left_out: tuple[str, ...]) -> None:
    def ignore(folder: str, names: list[str]) -> set[str]:
        return shutil.ignore_patterns(*left_out)(folder, names) if Path(folder) == source else set()

    def place(old: str, new: str) -> None:
        """Stored objects and datasets never change, so the two runs share them where they can."""
        fixed = Path(old).is_relative_to(source / "objects") or os.path.getsize(old) > node_files.LARGE_BYTES
        try:
            (os.link if fixed else shutil.copy2)(old, new)
        except OSError:
            shutil.copy2(old, new)

    shutil.copytree(source, target, symlinks=True, ignore=ignore, copy_function=place, dirs_exist_ok=True)


async def replay(task: Task, journal: Journal) -> RunOutcome:
    """One node at a time, so that timings do not disturb each other."""
    study = Study(task.run)
    await _restore_packages(task, study)
    report = Replay(replay_of=study.meta.replay_of or "", metric=study.contract.key)
    for node in list(journal.state.nodes.values()):
        if old := node.measurement:
            async with journal.stage(f"replay {node.id}") as ending:
                new = await measure(task.scoped(task.id, node_id=node.id), node.id, old.recipe, old.seed)
                value = new.value(report.metric)
                ending.message = new.problem or ("no value" if value is None else f"{report.metric} = {value:.6g}")
            report.nodes.append(
                ReplayedNode(node_id=node.id, name=node.name, command=old.recipe.command, old=old, new=new)
            )
    files.write_json(task.run.file(REPLAY_FILE), report)
    if report.broken:
        return RunOutcome(status="failed", message=f"{len(report.broken)} of {len(report.nodes)} no longer measure")
    return RunOutcome(status="done", message=f"replayed {len(report.nodes)} measurements")


async def _restore_packages(task: Task, study: Study) -> None:
    """The very versions that the original had, even where its environment is gone and newer ones exist."""
    if study.environment is None:
        return
    asked = EnvironmentRequest(requirements=study.inputs.goal.requirements)
    found = await task.call("packages", PREPARE_ENVIRONMENT, asked)
    if found.pins != study.environment.pins:
        found = await task.call("pins", PREPARE_ENVIRONMENT, EnvironmentRequest(requirements=study.environment.pins))
    files.write_json(task.run.file("python_environment.json"), found)
