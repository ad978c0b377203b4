"""The tools that a node's agent is offered."""

from ari_agent.analysis_tools import analysis_tools
from ari_agent.cluster_tools import target_tools
from ari_agent.emit import Emitter
from ari_agent.literature.tools import web_tools
from ari_agent.memory.scope import NodeMemory
from ari_agent.memory.tools import memory_tools
from ari_agent.skills import skill_tools
from ari_shared.react import Tool
from ari_shared.study import Study
from ari_shared.task import Task
from ari_shared.workbench import Workbench


async def node_tools(task: Task, study: Study, bench: Workbench, memory: NodeMemory) -> list[Tool]:
    tools = [*bench.tools(), *target_tools(study.machine, bench, Emitter(study))]
    tools += [*memory_tools(memory), *analysis_tools(), *(web_tools(task) if task.config.bfts.allow_web else ())]
    tools += await skill_tools(task, "bfts", taken=[tool.spec.name for tool in tools])
    return [tool for tool in tools if tool.spec.name not in task.config.disabled_tools]
