"""The ReAct loop: the model calls tools until one of them ends the work, or a limit does."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue, ValidationError

from ari_shared.base import telemetry
from ari_shared.base.errors import ENDS_EVERY_STEP, AriError, BadInput, BadReply
from ari_shared.base.files import M, describe
from ari_shared.base.operations import Data
from ari_shared.base.text import one_line, shorten, suggestion
from ari_shared.model.client import Model
from ari_shared.model.messages import Message, ToolCall, ToolSpec, Turn, assistant, tool_result, user
from ari_shared.model.schemas import for_a_tool, schema_of
from ari_shared.runtime.task import Task

MAX_IDLE_TURNS = 3
MAX_CALLS_PER_TURN = 16


class Observation(Data):
    """All that a tool call did. It is recorded, so a redelivered task does not call the tool again."""

    text: str
    snapshot: str | None = None
    """The working files, if the call changed them."""
    seconds: float = 0
    """Time to count against the limit."""
    job_ids: list[str] = []
    result: dict[str, JsonValue] | None = None
    """What the loop is for. A later result replaces an earlier one."""
    final: bool = False
    pinned: bool = False
    """Kept when the history is trimmed to fit the context."""


@dataclass
class Episode:
    """The state of one loop."""

    snapshot: str | None
    steps_left: int
    seconds_left: float
    result: dict[str, JsonValue] | None = None
    ended: str = ""
    """Why it stopped, unless a tool ended it."""
    history: list[tuple[ToolCall, Observation]] = field(default_factory=list)

    @property
    def trace_log(self) -> list[str]:
        return [f"{call.name}: {one_line(seen.text, 160)}" for call, seen in self.history]

    @property
    def job_ids(self) -> list[str]:
        return [job_id for _, seen in self.history for job_id in seen.job_ids]


@dataclass(frozen=True)
class Use:
    """One use of a tool."""

    task: Task
    """Its steps belong to this use alone."""
    episode: Episode


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    run: Callable[[Use, dict[str, Any]], Awaitable[Observation]]
    is_listed: bool = True
    """Otherwise it answers a call, but its description is not sent with every turn."""


def tool(name: str, arguments: type[M], run: Callable[[Use, M], Awaitable[Observation]]) -> Tool:
    """The docstring of `arguments` describes the tool to the model. An AriError is shown to it as the result."""
    parameters = for_a_tool(schema_of(arguments))
    spec = ToolSpec(name, " ".join(parameters.pop("description", "").split()), parameters)
    return Tool(spec, lambda use, given: run(use, arguments.model_validate(given)))


def threaded_tool(name: str, arguments: type[M], work: Callable[[Use, M], Observation | str]) -> Tool:
    async def run(use: Use, given: M) -> Observation:
        seen = await asyncio.to_thread(work, use, given)
        return Observation(text=seen) if isinstance(seen, str) else seen

    return tool(name, arguments, run)


async def react(
    task: Task, model: Model, opening: list[Message], tools: Sequence[Tool], episode: Episode, *, max_tokens: int = 8192
) -> None:
    offered = {one.spec.name: one for one in tools}
    specs = [one.spec for one in offered.values() if one.is_listed]
    messages, idle_turns, number = list(opening), 0, 0
    while not (ended := _limit_reached(episode, idle_turns)):
        number += 1
        episode.steps_left -= 1
        with telemetry.span("agent step", {"ari.step": number}, key=f"{task.envelope.run_id}/{task.id}/{number}"):
            try:
                # Only the reply that came counts against the time: waiting out a provider is not the agent's doing.
                turn = await model.act(f"turn{number}", messages, specs, max_tokens=max_tokens)
            except BadReply as error:
                ended = str(error)
                break
            episode.seconds_left -= turn.seconds
            del turn.calls[MAX_CALLS_PER_TURN:]
            if not turn.calls and episode.result is not None and not turn.cut_off:
                return
            idle_turns = 0 if turn.calls else idle_turns + 1
            messages += [assistant(turn)] if turn.calls else _nudge(turn)
            for position, call in enumerate(turn.calls):
                seen = await observe(task, f"tool{number}.{position}", offered, call, episode)
                if seen.final:
                    return
                messages.append(tool_result(call, shorten(seen.text, model.room // 4), pinned=seen.pinned))
            if episode.steps_left == 2 and model.strategy.reads_instructions:
                messages.append(user("Two turns are left. Report what you have now."))
    episode.ended = ended


def _limit_reached(episode: Episode, idle_turns: int) -> str:
    if episode.seconds_left <= 0:
        return "it ran out of time"
    if episode.steps_left <= 0:
        return "it used all its steps"
    return "the model stopped calling tools" if idle_turns >= MAX_IDLE_TURNS else ""


def _nudge(turn: Turn) -> list[Message]:
    why = "Your reply was cut off at the length limit; write less at a time." if turn.cut_off else "Words run nothing."
    return [assistant(shorten(turn.text, 600)), user(f"{why} Call one of the tools.")]


async def observe(task: Task, step: str, offered: dict[str, Tool], call: ToolCall, episode: Episode) -> Observation:
    """Make one tool call, or read its record, and bring the episode up to date."""

    async def use_tool() -> Observation:
        try:
            if call.name not in offered:
                raise BadInput(f"there is no tool {one_line(call.name, 60)}{suggestion(call.name, offered)}")
            if episode.seconds_left <= 0:
                raise BadInput("no time is left")
            return await offered[call.name].run(Use(task.part(step), episode), call.arguments)
        except ValidationError as error:
            return Observation(text=f"error: bad arguments: {describe(error)}")
        except ENDS_EVERY_STEP:
            raise
        except AriError as error:
            return Observation(text=f"error: {error}")

    seen = await task.once(step, Observation, use_tool)
    episode.snapshot = seen.snapshot or episode.snapshot
    episode.seconds_left -= seen.seconds
    episode.result = seen.result if seen.result is not None else episode.result
    episode.history.append((call, seen))
    return seen
