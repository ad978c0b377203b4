"""Connections to the user's MCP servers. One that hangs or dies fails its call, and is started afresh for the next."""

import asyncio
import tempfile
import time
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import urlsplit

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, CallToolResult
from mcp.types import Tool as McpTool

from ari_agent.skill_python import command_for
from ari_shared.base.errors import AriError, first_of
from ari_shared.base.local_secrets import is_loopback
from ari_shared.base.text import one_line
from ari_shared.config.skills import Skill
from ari_shared.runtime.runtime import Runtime

START_SECONDS = 45
IDLE_SECONDS = 600
REST_SECONDS = 30
"""A server that did not start is left alone for this long, so that each node does not wait for it anew."""
MAX_PAGES = 50


class SkillFailed(AriError):
    pass


class Server:
    """The client's scopes must be entered and left in one task, so each connection has a task of its own."""

    def __init__(self, skill: Skill, variables: dict[str, str], runtime: Runtime) -> None:
        self.skill, self._variables, self._runtime = skill, variables, runtime
        self.tools: list[McpTool] = []
        self.usable_until = float("inf")
        self._client: Client | None = None
        self._problem = "it was shut down"
        self._calls = 0
        self._ready, self._stirred = asyncio.Event(), asyncio.Event()
        self.life = asyncio.create_task(self._live())

    async def connected(self) -> Client:
        await self._ready.wait()
        if self._client is None:
            raise SkillFailed(f"skill {self.skill.name} is not available: {self._problem}")
        return self._client

    async def call(self, tool: str, arguments: dict[str, Any], seconds: float) -> CallToolResult:
        client, name = await self.connected(), f"{tool} of skill {self.skill.name}"
        self._calls += 1
        try:
            async with asyncio.timeout(seconds):
                return await client.call_tool(tool, arguments)
        except TimeoutError:
            self.retire()
            raise SkillFailed(f"{name} gave no answer in {seconds:g} s") from None
        except Exception as error:  # whatever a server or its transport does must end as a failed call
            if not isinstance(error, MCPError) or error.code == CONNECTION_CLOSED:
                self.retire()
            raise SkillFailed(f"{name} failed: {_cause(error)}") from error
        finally:
            self._calls -= 1
            self._stirred.set()

    def retire(self) -> None:
        """It takes no new calls, and stops once those in flight have ended."""
        self.usable_until = 0
        self._stirred.set()

    async def _live(self) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            try:
                async with AsyncExitStack() as stack:
                    await self._start(stack, errors)
                    self._ready.set()
                    await self._serve()
            except Exception as error:  # noqa: BLE001 - callers of `connected` get it as their error
                errors.seek(max(errors.seek(0, 2) - 300, 0))
                last_words = errors.read().strip().rpartition("\n")[2]
                self._problem = _cause(error) + (f" ({last_words})" if last_words else "")
            finally:
                self.usable_until = 0 if self._ready.is_set() else time.monotonic() + REST_SECONDS
                self._client = None
                self._ready.set()

    async def _start(self, stack: AsyncExitStack, errors: TextIO) -> None:
        command = self.skill.command
        if self.skill.path and not command:
            command = await command_for(self._runtime, Path(self.skill.path).absolute())
        async with asyncio.timeout(START_SECONDS):
            if self.skill.url:
                http = httpx2.AsyncClient(headers=self.skill.headers(), timeout=None)
                transport = streamable_http_client(self.skill.url, http_client=await stack.enter_async_context(http))
            else:
                transport = stdio_client(self._process(command), errlog=errors)
            client, cursor = await stack.enter_async_context(Client(transport)), None
            for _ in range(MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                self.tools += page.tools
                if not (cursor := page.next_cursor):
                    break
        self._client = client

    def _process(self, command: list[str]) -> StdioServerParameters:
        environment = self.skill.environment() | self._variables
        return StdioServerParameters(command=command[0], args=command[1:], env=environment, cwd=self.skill.path)

    async def _serve(self) -> None:
        while self.usable_until or self._calls:
            self._stirred.clear()
            try:
                await asyncio.wait_for(self._stirred.wait(), IDLE_SECONDS)
            except TimeoutError:
                if not self._calls:
                    self.retire()


def _cause(error: BaseException) -> str:
    error = first_of(error)
    if isinstance(error, TimeoutError):
        return f"it did not answer within {START_SECONDS} s of its start"
    return one_line(str(error) or type(error).__name__, 500)


class Servers:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._offline = runtime, runtime.settings.offline
        self._current: dict[str, Server] = {}
        self._alive: set[Server] = set()

    async def get(self, skill: Skill, variables: dict[str, str]) -> Server:
        """A connected server, with these variables added to its environment."""
        if self._offline and skill.url and not is_loopback(urlsplit(skill.url).hostname):
            raise SkillFailed(f"skill {skill.name} is on another machine, and ARI_OFFLINE is set")
        key = f"{skill.model_dump_json()}{variables}"
        if (server := self._current.get(key)) is None or server.usable_until < time.monotonic():
            new = server = self._current[key] = Server(skill, variables, self._runtime)
            self._alive.add(new)
            new.life.add_done_callback(lambda _: self._alive.discard(new))
        await server.connected()
        return server

    async def aclose(self) -> None:
        for server in self._alive:
            server.retire()
        await asyncio.gather(*(server.life for server in self._alive), return_exceptions=True)


def open_servers(runtime: Runtime) -> aclosing[Servers]:
    return aclosing(Servers(runtime))
