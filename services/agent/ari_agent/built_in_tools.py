"""The agents' own tools as operations, for a stage or `ari call`."""

import asyncio
import math
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ari_agent.analysis_tools import analysis_tools
from ari_agent.cluster_tools import hpc_tools
from ari_agent.memory.scope import NodeMemory
from ari_agent.memory.tools import memory_tools
from ari_agent.react_stage import Sandbox, first_snapshot
from ari_shared.agentkit.react import Episode, Observation, Tool, Use
from ari_shared.agentkit.workbench import Workbench
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.contracts.tools import ON_FILES, ON_MEMORY, ToolReply
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout, node_files
from ari_shared.store.merging import overlaid
from ari_shared.store.snapshots import Entry, relative_path
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

_PATHS = ("path", "a", "b", "output", "definition")


async def _on_files(name: str, task: Task, request: BaseModel) -> ToolReply:
    run, study, arguments = task.run, Study(task.run), request.model_dump(mode="json")
    bench = Workbench(environment=study.environment.id if study.environment else None)
    tools = [*bench.tools(), *analysis_tools(), *hpc_tools(study.machine, bench)]
    sandbox = Sandbox(run, run.file(layout.WORK))

    def inside(path: str) -> str:
        return path.removeprefix(f"{sandbox.folder}/").removeprefix(f"{run.checkpoint}/")

    arguments |= {key: inside(arguments[key]) for key in _PATHS if key in arguments}
    named = [relative_path(arguments[key].partition(":")[0]) for key in ("path", "a", "b") if key in arguments]
    lent = [path for path in named if not (sandbox.folder / path).exists() and run.file(path).is_file()]
    lent += [relative_path(inside(path)) for path in arguments.pop("files")]

    def begin() -> str:
        return run.snapshots.put(sandbox.capture(), {path: _stored(run, path) for path in lent})

    start = await first_snapshot(task, begin)
    seen = await _use(task, tools, name, arguments, start)
    if end := seen.snapshot:  # other calls may have changed the folder meanwhile
        await asyncio.to_thread(lambda: sandbox.show(overlaid(run.snapshots, sandbox.capture(), start, end)))
    if any(study.receipt(job_id).state != "completed" for job_id in seen.job_ids):
        raise BadInput(f"{name} failed: {seen.text}")
    return ToolReply(text=seen.text, job_ids=seen.job_ids)


def _stored(run: Run, name: str) -> Entry:
    path = Path(run.checkpoint.resolve(), name)
    if not path.is_file() or path.resolve() != path or node_files.is_secret(name):
        raise NotFound(f"the checkpoint has no file {name}")
    if path.relative_to(run.checkpoint.resolve()) == Path(layout.LAUNCH_CONFIG):
        raise BadInput(f"{layout.LAUNCH_CONFIG} is given to no tool, since it can hold a lab's addresses and paths")
    return run.snapshots.store(path.read_bytes())


async def _on_memory(name: str, task: Task, request: BaseModel) -> ToolReply:
    study, arguments = Study(task.run), request.model_dump(mode="json")
    node_id = arguments["node_id"] or (study.best.id if study.has_nodes and study.best else "")
    as_node = task.scoped(task.id, node_id=node_id)
    return ToolReply(text=(await _use(as_node, memory_tools(NodeMemory.in_tree(as_node)), name, arguments, None)).text)


async def _use(task: Task, tools: list[Tool], name: str, arguments: dict[str, Any], start: str | None) -> Observation:
    if name in task.config.disabled_tools:
        raise BadInput(f"{name} is among the disabled_tools")
    if (found := next((one for one in tools if one.spec.name == name), None)) is None:
        raise BadInput(f"the target of {task.run.id} does not offer {name}; it takes a cluster, or Apptainer")
    return await found.run(Use(task.part("use"), Episode(start, 1, math.inf)), arguments)


TOOLS = [
    *(handles(one)(partial(_on_files, one.name)) for one in ON_FILES),
    *(handles(one)(partial(_on_memory, one.name)) for one in ON_MEMORY),
]
