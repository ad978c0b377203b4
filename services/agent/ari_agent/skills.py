"""The tools of the user's MCP servers, for agents and for stages."""

import asyncio
import json
import logging
import re
import time
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ari_shared.agentkit.react import Observation, Tool, Use
from ari_shared.base.errors import AriError, NotFound
from ari_shared.base.text import one_line, shorten, suggestion
from ari_shared.config.skills import Skill, find_skill, short_name
from ari_shared.contracts.checks import CheckSetup
from ari_shared.contracts.skills import (
    CALL_SKILL,
    LIST_SKILLS,
    CallSkill,
    SkillList,
    SkillListing,
    SkillTool,
    StageResult,
)
from ari_shared.model.messages import ToolSpec
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task

if TYPE_CHECKING:
    from mcp.types import CallToolResult

    from ari_agent.skill_servers import Server

log = logging.getLogger(__name__)
MAX_OBSERVATION_CHARS = 50_000
MAX_RESULT_BYTES = 900_000


async def _server(task: Task, skill: Skill, work_dir: Path | None = None) -> "Server":
    from ari_agent.skill_servers import open_servers  # `mcp` is slow to import, and most runs have no skill

    variables = {"ARI_CHECKPOINT_DIR": str(task.run.checkpoint)} if task.envelope.run_id else {}
    variables |= {"ARI_WORK_DIR": str(work_dir)} if work_dir else {}
    return await (await task.runtime.resource(open_servers)).get(skill, variables)


async def skill_tools(
    task: Task, phase: str, *, taken: Collection[str] = (), work_dir: Path | None = None
) -> list[Tool]:
    """A tool whose name is `taken` gets its skill's name before it. A skill that does not start adds none."""

    async def started(skill: Skill) -> "Server | None":
        try:
            return await _server(task, skill, work_dir)
        except AriError as error:
            log.warning("%s; the agent goes on without it", error)
            return None

    tools: dict[str, Tool] = {}
    servers = await asyncio.gather(*(started(skill) for skill in task.config.skills if skill.serves(phase)))
    for server in filter(None, servers):
        for offered in (one for one in server.tools if one.name not in task.config.disabled_tools):
            name = _tool_name(offered.name)
            if name in taken or name in tools:
                name = _tool_name(f"{short_name(server.skill.name)}_{offered.name}")
            spec = ToolSpec(name, shorten(offered.description or "", 2000), offered.input_schema)
            tools[name] = Tool(spec, partial(_use, server.skill, offered.name, work_dir))
    return list(tools.values())


def _tool_name(name: str) -> str:
    """Providers accept fewer characters than MCP does."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


async def _use(skill: Skill, tool: str, work_dir: Path | None, use: Use, arguments: dict[str, Any]) -> Observation:
    started = time.monotonic()
    try:
        server = await _server(use.task, skill, work_dir)
        result = await server.call(tool, arguments, min(skill.timeout_seconds, use.episode.seconds_left))
        text = "error: " * result.is_error + (_text(result) or "(no output)")
    except AriError as error:
        text = f"error: {error}"
    return Observation(text=shorten(text, MAX_OBSERVATION_CHARS), seconds=time.monotonic() - started)


def _text(result: "CallToolResult") -> str:
    parts = [block.text if block.type == "text" else f"[{block.type} content]" for block in result.content]
    return "\n".join(parts) or (json.dumps(result.structured_content) if result.structured_content else "")


def _as_object(result: "CallToolResult") -> dict[str, Any]:
    structured = result.structured_content
    is_wrapped = isinstance(structured, dict) and list(structured) == ["result"]  # how MCP returns a non-object
    value = structured["result"] if is_wrapped else _text(result) if structured is None else structured
    try:
        value = json.loads(value) if isinstance(value, str) and value.lstrip().startswith("{") else value
    except ValueError:
        return {"result": value}
    return value if isinstance(value, dict) else {"result": value}


@handles(CALL_SKILL)
async def call_skill(task: Task, request: CallSkill) -> StageResult:
    if (skill := find_skill(task.config.skills, request.skill)) is None:
        raise NotFound(f"no skill {request.skill} is listed under skills")
    server = await _server(task, skill)
    tools = {one.name: one for one in server.tools}
    if request.tool not in tools:
        raise NotFound(f"skill {skill.name} has no tool {request.tool}{suggestion(request.tool, tools)}")
    declared = tools[request.tool].input_schema.get("properties", {})
    arguments = {name: value for name, value in request.offered.items() if name in declared} | request.arguments
    answer = await server.call(request.tool, arguments, request.seconds or skill.timeout_seconds)
    result = StageResult(result=_as_object(answer))
    if answer.is_error or list(result.result) == ["error"]:
        raise AriError(f"{request.tool} failed: {one_line(str(result.result.get('error') or _text(answer)), 1000)}")
    if len(result.model_dump_json().encode()) > MAX_RESULT_BYTES:
        raise AriError(f"{request.tool} returned more than {MAX_RESULT_BYTES:,} bytes; let it write a file instead")
    return result


async def _listing(task: Task, skill: Skill, disabled: list[str]) -> SkillListing:
    listing = SkillListing(name=skill.name, description=skill.description, phase=list(skill.phase))
    try:
        for one in (await _server(task, skill)).tools:
            summary = one_line(one.description or "")
            listing.tools.append(SkillTool(name=one.name, description=summary, disabled=one.name in disabled))
    except AriError as error:
        listing.error = str(error)
    return listing


@handles(LIST_SKILLS)
async def list_skills(task: Task, request: CheckSetup) -> SkillList:
    listings = (_listing(task, one, request.config.disabled_tools) for one in request.config.skills)
    return SkillList(skills=await asyncio.gather(*listings))
