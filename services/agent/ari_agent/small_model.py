"""The same loop and tools, arranged for a model that cannot plan, follow rules or learn from an error."""

import ast
import re
import sys
from dataclasses import replace
from typing import Any

from ari_agent.emit import Emitter
from ari_shared import node_files
from ari_shared.contracts.agent import RunNode
from ari_shared.model.messages import Message, assistant, system, user
from ari_shared.prompts import templates
from ari_shared.react import Episode, Observation, Tool, Use, react
from ari_shared.study import Study
from ari_shared.task import Task
from ari_shared.workbench import Workbench

render = templates(__file__)
SCRIPT = "experiment.py"
REPLY_TOKENS = 500
STEPS_PER_TRY = 2


async def try_afresh(task: Task, study: Study, request: RunNode, bench: Workbench, episode: Episode) -> None:
    """Write, then measure. Shown its own failed program, a small model writes it again, so each try starts clean."""
    write, measure = _writing_tool(bench), Emitter(study).short_tool(SCRIPT)

    def offer(state: Episode) -> list[Tool]:
        return [measure if state.steps_left < STEPS_PER_TRY and state.snapshot != request.snapshot else write]

    for number in range(max(1, episode.steps_left // STEPS_PER_TRY)):
        episode.snapshot, episode.steps_left, episode.ended = request.snapshot, STEPS_PER_TRY, ""
        part = task.part(f"try{number}")
        await react(part, part.model("coding"), _opening(study, request), offer, episode, max_tokens=REPLY_TOKENS)
        if not episode.ended:
            return


def _opening(study: Study, request: RunNode) -> list[Message]:
    """The format is taught by a worked example."""
    store, contract = study.run.snapshots, study.contract
    entries = store.entries(request.snapshot)
    inherited = entries.get(SCRIPT) if request.label != "debug" else None
    brief = render(
        "small_task.md",
        goal=re.sub(r"(?s:<!--.*?-->)|(?m:^#.*$)", "", study.inputs.goal.text).strip(),
        keys=list(dict.fromkeys([contract.key, *contract.expected_metrics])),
        files=[name for name in entries if name != SCRIPT][:5],
        code=node_files.text_of(store, inherited) if inherited else "",
        request=request,
    )
    question, answer = render("small_example.md").split("\n=====\n")
    return [system("You write short, complete Python programs."), user(question), assistant(answer), user(brief)]


def _writing_tool(bench: Workbench) -> Tool:
    write = next(tool for tool in bench.tools() if tool.spec.name == "write_code")
    properties = write.spec.parameters["properties"] | {"path": {"const": SCRIPT}}

    async def run(use: Use, given: dict[str, Any]) -> Observation:
        code = str(given.get("content", ""))
        imports = "".join(f"import {name}\n" for name in missing_imports(code))
        return await write.run(use, {"path": SCRIPT, "content": imports + code})

    return Tool(replace(write.spec, parameters=write.spec.parameters | {"properties": properties}), run)


def missing_imports(code: str) -> list[str]:
    """Standard modules that the code uses without importing: a small model's commonest slip."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):
        return []  # running it will say what is wrong
    used = {node.value.id for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)}
    bound = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return sorted((used - bound) & sys.stdlib_module_names)
