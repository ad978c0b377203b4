"""Writing the code from the paper. The agent starts from no files, and its jobs mount nothing of the run."""

import asyncio
import sys
from dataclasses import dataclass, replace

from pydantic import JsonValue

from ari_judge import claims, papers, placement, rubrics, sandbox
from ari_judge.evidence import SCRIPT, is_source
from ari_judge.strategy import strategy
from ari_shared.agentkit.react import Episode, Observation, Use, react, tool
from ari_shared.agentkit.workbench import Workbench
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Data, Nothing
from ari_shared.base.prompts import templates
from ari_shared.base.text import one_line, shorten
from ari_shared.contracts.jobs import Resources
from ari_shared.contracts.ors import BUILD_REPRODUCE_SH, Seed
from ari_shared.contracts.ors_rubrics import ReproduceContract
from ari_shared.model.messages import user
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.clearance import CODE_AVAILABILITY

render = templates(__file__)


class FinishReplication(Data):
    """End the work, once reproduce.sh runs from start to finish."""

    notes: str
    """What was replicated, and where it had to depart from the paper."""


@dataclass(frozen=True)
class _Bench(Workbench):
    """Each command gets the packages that `requirements.txt` lists by then, as `reproduce.sh` will."""

    image: str | None = None

    async def run(self, use: Use, command: str, seconds: float, resources: Resources | None = None) -> Observation:
        environment = await placement.environment_for(use.task, use.episode.snapshot, self.target, warnings=[])
        return await Workbench.run(
            replace(self, environment=environment), use, command, seconds, Resources(image=self.image)
        )


async def _finish(use: Use, given: FinishReplication) -> Observation:
    """An iterative replicator is sent back until a whole round changes no source file."""
    store, episode = use.task.run.snapshots, use.episode
    if SCRIPT not in store.entries(episode.snapshot):
        raise BadInput(f"there is no {SCRIPT} yet")
    result: dict[str, JsonValue] = {"notes": given.notes, "snapshot": episode.snapshot}
    before, after = (
        {name: entry.sha256 for name, entry in store.entries(one).items() if is_source(name)}
        for one in (_finished(episode), episode.snapshot)
    )
    if use.task.config.ors.replicator_iterative and before != after:
        return Observation(text=render("replicator_again.md"), result=result)
    return Observation(text="finished", result=result, final=True)


def _finished(episode: Episode) -> str | None:
    """The files when the replicator last said that they work. A limit may stop it in the middle of a change."""
    return str(episode.result["snapshot"]) if episode.result else None


@handles(BUILD_REPRODUCE_SH)
async def build_reproduce_sh(task: Task, _: Nothing) -> Seed:
    seed = task.run.read_optional(layout.ORS_SEED, Seed) or Seed()
    if not sandbox.needs_replicator(task.run, seed):
        built = Seed(skipped_reason="the bundle was refused" if seed.error else "the sandbox already holds the code")
    elif reason := strategy(task).no_replication:
        built = Seed(skipped_reason=reason)
    else:
        built = await _replicate(task)
        await asyncio.to_thread(sandbox.discard, task.run, layout.REPRO_SANDBOX)
    files.write_json(task.run.file(layout.ORS_REPLICATOR), built.model_dump(exclude_none=True))
    if built.populated:
        await asyncio.to_thread(sandbox.show, task.run, built.snapshot, layout.REPRO_SANDBOX)
    return built


async def _replicate(task: Task) -> Seed:
    run, settings, model = task.run, task.config.ors, task.model("replicator")
    rubric = rubrics.of_run(run)
    prompt = render(
        "replicator.md",
        paper=shorten(papers.readable(CODE_AVAILABILITY.sub("", papers.of_run(run))), model.room * 2 // 3),
        contract=rubric.contract if rubric else ReproduceContract(),
        metrics=claims.metric_names(claims.of_run(run)),
        network=task.config.jobs.allow_network,
    )
    place = await placement.choose(task, settings.sandbox)
    tools = [
        *_Bench(target=place.target, image=place.image).tools(),
        tool("finish_replication", FinishReplication, _finish),
    ]
    episode = Episode(None, settings.replicator_steps or sys.maxsize, settings.replicator_seconds)
    await react(task, model, [user(prompt)], tools, episode)
    snapshot = _finished(episode) or episode.snapshot
    written = run.snapshots.entries(snapshot)
    return Seed(
        populated=True,
        tested="paper",
        snapshot=snapshot,
        files=len(written),
        notes=one_line(str((episode.result or {}).get("notes") or f"the replicator stopped: {episode.ended}"), 4000),
        error=None if SCRIPT in written else f"the replicator wrote no {SCRIPT}: {episode.ended}",
    )
