"""The tools that a node's agent is offered."""

from collections.abc import Callable, Sequence

from ari_agent.analysis_tools import analysis_tools
from ari_agent.cluster_tools import target_tools
from ari_agent.emit import Emitter
from ari_agent.literature.tools import web_tools
from ari_agent.memory.scope import NodeMemory
from ari_agent.memory.tools import memory_tools
from ari_agent.skills import skill_tools
from ari_shared.contracts.agent import RunNode
from ari_shared.measuring import experiment_datasets
from ari_shared.react import Episode, Tool
from ari_shared.study import Study
from ari_shared.task import Task
from ari_shared.workbench import Workbench


async def node_tools(
    task: Task, study: Study, request: RunNode, memory: NodeMemory
) -> Callable[[Episode], Sequence[Tool]]:
    bench = Workbench(experiment_datasets(study), study.environment.id if study.environment else None)
    if task.config.llm.small:
        return _write_then_measure(bench, Emitter(study))
    tools = [*bench.tools(), *target_tools(study.machine, bench, Emitter(study))]
    tools += [*memory_tools(memory), *analysis_tools(), *(web_tools(task) if task.config.bfts.allow_web else ())]
    tools += await skill_tools(task, "bfts", taken=[tool.spec.name for tool in tools])
    offered = [tool for tool in tools if tool.spec.name not in task.config.disabled_tools]
    return lambda _: offered


def _write_then_measure(bench: Workbench, emitter: Emitter) -> Callable[[Episode], Sequence[Tool]]:
    """A small model cannot plan, so it is offered only the one sensible tool at each turn."""
    write = next(tool for tool in bench.tools() if tool.spec.name == "write_code")

    def offer(episode: Episode) -> list[Tool]:
        written = next((call for call, _ in episode.history[-1:] if call.name == "write_code"), None)
        return [emitter.short_tool(str(written.arguments.get("path")))] if written else [write]

    return offer
