"""A `react:` stage: an agent works on one folder of the checkpoint until it reports a result.

It gets the coding, HPC, vision and web tools and the skills of its phase.
It has no memory tools, so it cannot see the search.
"""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from ari_agent.cluster_tools import hpc_tools
from ari_agent.literature.tools import web_tools
from ari_agent.skills import skill_tools
from ari_shared.agentkit.react import Episode, Observation, Tool, Use, react, tool
from ari_shared.agentkit.workbench import Workbench
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput
from ari_shared.base.operations import AnyOperation, Data
from ari_shared.base.prompts import templates
from ari_shared.contracts.review import REVIEW_FIGURE, REVIEW_TABLE
from ari_shared.contracts.skills import RUN_REACT_STAGE, RunReactStage, StageResult
from ari_shared.model.messages import system, user
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.snapshots import relative_path
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

render = templates(__file__)
_PROTECTED = (
    layout.JOBS,
    layout.JOURNAL,
    layout.OBJECTS,
    layout.RECORDS,
    layout.STAGES,
    layout.TRIALS,
    layout.STEERING,
    layout.EVALUATION,
)
_PATHS = re.compile(r"(?:^|(?<=[\s'\"=,;:(<>|&])|(?<=file://))(?!//\w)(~?/[^\s'\",;)<>|&]+)")
_UPWARDS = re.compile(r"(?:^|[/\s'\"=])\.\.(?:$|[/\s'\";])")


class Report(Data):
    """Finish the stage, reporting what you measured."""

    model_config = ConfigDict(extra="allow")

    value: float | None = None
    """As a command printed it. Null if nothing could be measured."""
    unit: str = ""
    notes: str = ""


class Look(Data):
    """Have a model that sees images review a PNG or PDF of the working directory."""

    path: str
    caption: str = ""


class _Start(Data):
    snapshot: str | None


@dataclass(frozen=True)
class Sandbox:
    """Jobs see a snapshot of the folder, and skills see the folder itself."""

    run: Run
    folder: Path

    def capture(self) -> str:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.run.snapshots.capture(self.folder).id

    def show(self, snapshot: str | None) -> None:
        store = self.run.snapshots
        there, wanted = store.entries(self.capture()), store.entries(snapshot)
        for name in there.keys() - wanted.keys():
            (self.folder / name).unlink()
        for name, entry in wanted.items():
            path = self.folder / name
            if there.get(name) != entry and path.parent.resolve().is_relative_to(self.folder.resolve()):
                files.write(path, store.object_path(entry.sha256).read_bytes())
                path.chmod(0o755 if entry.executable else 0o644)

    def check(self, arguments: Any) -> None:
        """Skills run outside any job's isolation, so a path that leaves the folder never reaches one."""
        for text in _strings(arguments):
            paths = [Path(os.path.normpath(found)) for found in _PATHS.findall(text)]
            outside = [p for p in paths if not p.is_relative_to(self.folder) and p != self.run.file(layout.PAPER_TEX)]
            if outside or _UPWARDS.search(text):
                raise BadInput(f"sandbox violation: {outside[0] if outside else '..'} is outside the working directory")

    async def use_skill(self, inner: Tool, use: Use, arguments: dict[str, Any]) -> Observation:
        self.check(arguments)
        await asyncio.to_thread(self.show, use.episode.snapshot)
        seen = await inner.run(use, arguments)
        return seen.model_copy(update={"snapshot": await asyncio.to_thread(self.capture)})

    async def look(self, review: AnyOperation, use: Use, given: Look) -> Observation:
        await asyncio.to_thread(self.show, use.episode.snapshot)
        image = (self.folder / relative_path(given.path)).relative_to(self.run.checkpoint)
        seen = await use.task.call("look", review, review.request(image_path=str(image), caption=given.caption))
        return Observation(text=seen.model_dump_json(exclude_defaults=True))


async def first_snapshot(task: Task, take: Callable[[], str]) -> str | None:
    """As the task's first delivery took it."""
    start = await task.once("start", _Start, partial(asyncio.to_thread, lambda: _Start(snapshot=take())))
    return start.snapshot


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(item)


async def _report(use: Use, report: Report) -> Observation:
    actual = {"actual_value": report.value, "actual_unit": report.unit, "actual_notes": report.notes}
    return Observation(text="reported", result=(report.model_extra or {}) | actual, final=True)


@handles(RUN_REACT_STAGE)
async def run_react_stage(task: Task, request: RunReactStage) -> StageResult:
    sandbox = Sandbox(task.run, task.run.file(request.sandbox))
    if sandbox.folder.relative_to(task.run.checkpoint).parts[:1] in [(), *((name,) for name in _PROTECTED)]:
        raise BadInput(f"{request.sandbox} holds the run's evidence, and cannot be an agent's sandbox")

    episode = Episode(await first_snapshot(task, sandbox.capture), request.max_steps, request.seconds)
    study = Study(task.run)
    bench = Workbench(environment=study.environment.id if study.environment else None)
    tools = [*bench.tools(), *hpc_tools(study.machine, bench)]
    tools += [tool(review.name, Look, partial(sandbox.look, review)) for review in (REVIEW_FIGURE, REVIEW_TABLE)]
    tools += web_tools(task) if task.config.bfts.allow_web else []
    tools = [one for one in tools if one.spec.name not in task.config.disabled_tools]
    tools.append(tool(request.final_tool, Report, _report))
    taken = [one.spec.name for one in tools]
    skills = await skill_tools(task, request.agent_phase, taken=taken, work_dir=sandbox.folder)
    tools += [Tool(one.spec, partial(sandbox.use_skill, one)) for one in skills]
    instructions = render("react_stage.md", own=request.system_prompt, final_tool=request.final_tool)
    opening = [system(instructions), user(request.user_prompt or "Begin.")]
    await react(task, task.model("coding"), opening, tools, episode)
    await asyncio.to_thread(sandbox.show, episode.snapshot)
    if episode.result is None:
        raise AriError(f"the agent did not call {request.final_tool}: {episode.ended}")
    return StageResult.model_validate({"result": episode.result | {"job_ids": episode.job_ids}})
