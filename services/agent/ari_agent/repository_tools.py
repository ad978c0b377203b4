"""A programmer's tools, for a node that works in the user's repository. Those that only read run no job."""

import asyncio
import difflib
import time
from dataclasses import replace
from typing import Any, Literal

import regex
from pydantic import Field

from ari_agent.emit import NOT_MEASURED, Emitter, left_by_trials
from ari_shared.agentkit import profiling, showing, source_map
from ari_shared.agentkit.checking import rewritten_by_baseline
from ari_shared.agentkit.protection import Protection, refusal
from ari_shared.agentkit.react import Observation, Tool, Use, threaded_tool, tool
from ari_shared.agentkit.workbench import PAGE_CHARS, Workbench, describe_job
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.operations import Data
from ari_shared.base.text import shorten
from ari_shared.contracts.jobs import RUN_SERIES, SeriesRequest
from ari_shared.model.messages import ToolCall
from ari_shared.store.node_files import text_of
from ari_shared.store.patterns import matcher
from ari_shared.store.results import job_output
from ari_shared.store.snapshots import Entry, relative_path

SEARCH_SECONDS = 20
MOST_MATCHES = 100
COMPARE_SECONDS, COMPARED_CHARS = 600, 200_000


class ListFiles(Data):
    """List a folder and those in it. For a source file, list its definitions with their lines."""

    path: str = ""


class SearchFiles(Data):
    """Find the lines that match a regular expression, as path:line:text."""

    pattern: str = Field(min_length=1, max_length=1000)
    path: str = ""
    """Only in this file or folder, or in files like *.py."""


class ShowDiff(Data):
    """Show what you have changed so far, which is what would be committed."""

    path: str = ""


class ShowLog(Data):
    """Show the repository's recent commits, or more of what your last job printed."""

    of: Literal["commits", "job"] = "commits"
    containing: str = ""
    """Only the lines with this text, such as a file's name."""


class RevertFile(Data):
    """Undo your changes to a file or folder. What you added there is removed."""

    path: str


class Profile(Data):
    """Run a command under a profiler, and show where its time goes."""

    command: str = ""
    """By default, the measuring command."""


class Compare(Data):
    """Run a command on the files that you started with and on yours, and show how the outputs differ."""

    command: str = Field(min_length=1, max_length=50_000)
    """Such as a script in a here-document that prints results for many inputs."""


class Finish(Data):
    """Finish: the system runs the user's measuring command and check on a clean copy of your files."""

    summary: str = ""
    """The commit message: a short sentence on what the change does, with no numbers, then any detail."""


class RepositoryTools:
    def __init__(self, emitter: Emitter, bench: Workbench, start: str | None) -> None:
        study = self._study = emitter.study
        root = next(node for node in study.nodes.values() if node.is_user_baseline)
        assert root.measurement, "a run stops if its baseline fails"
        self._recipe, self._bench, self._store = root.measurement.recipe, bench, study.run.snapshots
        self._emitter = replace(emitter, captions=self._recipe.captions)
        self._first, self._start, self._protection = start, self._store.entries(start), Protection(study)

    def around(self, tools: list[Tool], *, own_command: bool) -> list[Tool]:
        """The usual tools, with these beside them. Only a harness is measured by another command than the user's."""
        return [
            *(self._watched(one) for one in tools if one.spec.name != "emit_results"),
            threaded_tool("list_files", ListFiles, self._list),
            threaded_tool("search_files", SearchFiles, self._search),
            threaded_tool("show_diff", ShowDiff, self._diff),
            threaded_tool("show_log", ShowLog, self._log),
            threaded_tool("revert_file", RevertFile, self._revert),
            tool("profile", Profile, self._profile),
            tool("compare", Compare, self._compare),
            self._emitter.tool() if own_command else tool("emit_results", Finish, self._finish),
        ]

    def _watched(self, inner: Tool) -> Tool:
        async def run(use: Use, arguments: dict[str, Any]) -> Observation:
            seen = await inner.run(use, arguments)
            if seen.snapshot and seen.snapshot != use.episode.snapshot:
                after = replace(use.episode, snapshot=seen.snapshot, history=[*use.episode.history])
                after.history.append((ToolCall(id="", name=inner.spec.name, arguments=arguments), seen))
                if broken := await asyncio.to_thread(self._broken, replace(use, episode=after)):
                    seen.text = f"warning: this node is invalid while {broken}\n{seen.text}"
            return seen

        return Tool(inner.spec, run)

    def _change(self, use: Use) -> dict[str, Entry]:
        """The node's files, less what running the suite and the build has left."""
        entries, given = self._store.entries(use.episode.snapshot), self._study.given_files
        for name in self._protection.ignored(use.episode.snapshot):
            del entries[name]
        if new := set(filter(self._protection.covers, entries.keys() - given.keys())):
            for name in new & left_by_trials(self._study, use.episode):
                del entries[name]
        return entries | {name: given[name] for name in rewritten_by_baseline(use.task)}

    def _broken(self, use: Use) -> str:
        names = self._protection.broken(self._change(use))
        return f"{refusal(names)}. Undo that with revert_file." if names else ""

    async def _finish(self, use: Use, given: Finish) -> Observation:
        if broken := await asyncio.to_thread(self._broken, use):
            return Observation(text=NOT_MEASURED + broken)
        snapshot = await asyncio.to_thread(lambda: self._store.save(self._change(use)))
        clean = replace(use, episode=replace(use.episode, snapshot=snapshot))
        return await self._emitter.emit(clean, self._recipe.command, given.summary)

    def _list(self, use: Use, given: ListFiles) -> str:
        entries, path = self._store.entries(use.episode.snapshot), _plain(given.path)
        if entry := entries.get(path):
            text = text_of(self._store, entry) or ""
            if entry.link:
                return f"{path} is a link to {text}"
            return f"{path}: {entry.size:,} bytes, {len(text.splitlines()):,} lines\n{source_map.outline(text)}"
        if not _under(entries, path):
            raise NotFound(f"there is no file or folder {path}")
        return source_map.tree(entries, PAGE_CHARS // 2, f"{path}/" if path else "")

    def _search(self, use: Use, given: SearchFiles) -> str:
        entries, path = self._store.entries(use.episode.snapshot), _plain(given.path)
        names = list(_under(entries, path) or filter(matcher([path]), entries))
        found, count, deadline = list[str](), 0, time.monotonic() + SEARCH_SECONDS
        try:
            pattern = regex.compile(given.pattern, regex.MULTILINE)
            for name in names:
                text = "" if entries[name].link else text_of(self._store, entries[name]) or ""
                left, last = max(deadline - time.monotonic(), 0.001), -1
                for match in pattern.finditer(text, timeout=left):
                    start = text.rfind("\n", 0, match.start()) + 1
                    count, is_new, last = count + (start != last), start != last, start
                    if is_new and count <= MOST_MATCHES:
                        line = text[start : start + 200].partition("\n")[0]
                        found.append(f"{name}:{text.count(chr(10), 0, start) + 1}:{line}")
                if count > 10 * MOST_MATCHES:
                    break
        except regex.error as error:
            raise BadInput(f"that is no regular expression: {error}") from error
        except TimeoutError:
            raise BadInput("that pattern takes too long; make it simpler") from None
        more = [f"[at least {count - len(found):,} more; narrow the search]"] if count > len(found) else []
        return "\n".join([*found, *more]) or f"no match in {len(names):,} files"

    def _diff(self, use: Use, given: ShowDiff) -> str:
        before, after = (_under(one, _plain(given.path)) for one in (self._start, self._change(use)))
        change = showing.change(self._store, before, after, "", 2 * PAGE_CHARS, PAGE_CHARS // 2)
        more = ["[The diff goes on; ask for one path.]"] if change.pages[1:] else []
        return "\n".join([change.summary, *change.pages[:1], *more]).strip() or "you have changed nothing"

    def _log(self, use: Use, given: ShowLog) -> str:
        assert self._study.inputs.repository
        text = self._study.inputs.repository.log
        if given.of == "job":
            jobs = next((seen.job_ids for _, seen in reversed(use.episode.history) if seen.job_ids), [])
            text = "\n".join(job_output(self._study.run, job, one) for job in jobs for one in ("stdout", "stderr"))
        lines = [line for line in text.splitlines() if given.containing in line]
        return shorten("\n".join(lines), 2 * PAGE_CHARS).strip() or "(nothing there)"

    def _revert(self, use: Use, given: RevertFile) -> Observation:
        """What is protected goes back to the user's, which mends a parent's fault too."""
        path, entries = _plain(given.path), self._store.entries(use.episode.snapshot)
        start, users = dict(self._start), self._study.given_files
        for name in self._protection.broken(start):
            start.pop(name, None)
            start |= {name: users[name]} if name in users else {}
        now, before = _under(entries, path), _under(start, path)
        if not (now or before):
            raise NotFound(f"there is no file or folder {path}")
        others = {name: entry for name, entry in entries.items() if name not in now}
        return Observation(text=f"reverted {path or 'everything'}", snapshot=self._store.save(others | before))

    async def _profile(self, use: Use, given: Profile) -> Observation:
        """What it writes is not kept."""
        assert self._study.inputs.goal.baseline
        command = profiling.profiled(given.command or self._study.inputs.goal.baseline.command)
        seen = await self._bench.run(use, command, use.episode.seconds_left)
        return seen.model_copy(update={"snapshot": None})

    async def _compare(self, use: Use, given: Compare) -> Observation:
        request, run = self._bench.request(use, given.command, COMPARE_SECONDS), self._study.run
        request.keep_bytes = 0
        jobs = [request.model_copy(update={"snapshot": self._first}), request]
        receipts = (await use.task.call("jobs", RUN_SERIES, SeriesRequest(jobs=jobs, alone=False))).receipts
        before, after = receipts
        was, now = (job_output(run, one.job_id, "stdout", COMPARED_CHARS).splitlines() for one in receipts)
        if failed := next((one for one in receipts if one.state != "completed"), None):
            text = f"It failed on {'the first files' if failed is before else 'yours'}: {describe_job(run, failed)}"
        elif before.stdout_sha256 == after.stdout_sha256:
            text = f"Both printed the same:\n{job_output(run, after.job_id, 'stdout', 600)}"
        else:
            diff = "\n".join(difflib.unified_diff(was, now, "first", "yours", lineterm="", n=1))
            text = f"The outputs differ:\n{shorten(diff, PAGE_CHARS // 2) or 'in their middle; print less'}"
        seconds = before.seconds + after.seconds
        return Observation(text=text, seconds=seconds, job_ids=[before.job_id, after.job_id])


def _plain(path: str) -> str:
    """The top is the empty path."""
    return relative_path(path) if path.strip("./ ") else ""


def _under(entries: dict[str, Entry], path: str) -> dict[str, Entry]:
    folder = f"{path}/" if path else ""
    return {name: entry for name, entry in entries.items() if name == path or name.startswith(folder)}
