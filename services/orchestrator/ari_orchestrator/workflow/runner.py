"""Running the graph: independent stages at once, and only those whose inputs changed."""

import asyncio
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ari_orchestrator.pipeline.checking import templated
from ari_orchestrator.pipeline.context import fixed_names, look_up
from ari_orchestrator.pipeline.loading import Workflow, load_saved
from ari_orchestrator.pipeline.stages import Stage
from ari_orchestrator.pipeline.templates import as_text, dig, fill
from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.workflow import calling
from ari_orchestrator.workflow.ledger import Hashes, Ledger, StageRecord
from ari_orchestrator.workflow.requests import pass_on, requested_in
from ari_shared.base import files
from ari_shared.base.errors import (
    ENDS_EVERY_STEP,
    AriError,
    Blocked,
    BudgetSpent,
    Cancelled,
    MachineFailed,
    ModelRefused,
)
from ari_shared.base.operations import catalogue
from ari_shared.base.text import shorten
from ari_shared.config.review import ReviewConfig
from ari_shared.config.skills import find_skill
from ari_shared.contracts.events import RESUME, StageChanged, StageStatus
from ari_shared.contracts.gate import report_file
from ari_shared.contracts.ors import Seed
from ari_shared.contracts.runs import RunOutcome
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run, digest


async def run_workflow(task: Task, journal: Journal) -> RunOutcome:
    workflow = load_saved(task.run, task.config)
    for notice in workflow.notices:
        await journal.notice(notice, until=RESUME)
    return await _Runner(task, journal, workflow).run()


@dataclass(frozen=True)
class _Round:
    """A further pass through a loop, asked for by its last stage."""

    number: int
    feedback: str


class _Runner:
    def __init__(self, task: Task, journal: Journal, workflow: Workflow) -> None:
        self._task, self._journal, self._graph = task, journal, workflow.graph
        self._run, self._study, self._ledger = task.run, Study(task.run), Ledger(task.run, workflow.graph)
        self._names = fixed_names(task.config, workflow.variables, self._graph.stages, str(task.run.checkpoint))
        self._setup = digest(task.config.model_dump_json(exclude={"budget": True, "llm": {"base_url"}}))
        self._ended = {name: asyncio.Event() for name in self._graph.stages}
        self._obstacles: dict[str, str] = {}
        """By stage, why those that depend on it cannot run."""
        self._failures: dict[str, str] = {}
        self._blocked = ""
        self._halted = ""
        """Why no further stage is started."""
        self._refusal: ModelRefused | None = None

    async def run(self) -> RunOutcome:
        try:
            async with asyncio.TaskGroup() as group:
                for unit in self._graph.units:
                    group.create_task(self._run_unit(unit))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if self._refusal:
            raise self._refusal
        if self._blocked:
            return RunOutcome(status="blocked", message=self._blocked)
        problems = self._halted or "; ".join(f"{name} failed: {why}" for name, why in self._failures.items())
        return RunOutcome(status="failed" if problems else "done", message=problems)

    async def _run_unit(self, unit: list[Stage]) -> None:
        for name in {other for stage in unit for other in stage.after} - {stage.stage for stage in unit}:
            await self._ended[name].wait()
        again = None
        while True:
            first = last = await self._settle(unit[0], again=again)
            for stage in unit[1:]:
                last = await self._settle(stage, salt=first.attempt if first else 0)
            if not (first and last and _wants_loop(unit[-1], last) and first.round < unit[-1].loop_max_iterations):
                break
            again = _Round(first.round + 1, shorten(as_text(last.result.get("feedback") or last.result), 20_000))
        for stage in unit:
            self._ended[stage.stage].set()

    async def _settle(self, stage: Stage, *, again: _Round | None = None, salt: int = 0) -> StageRecord | None:
        """Bring one stage up to date. Returns its record if it has a result."""
        if self._halted or self._journal.state.follow_ups_due:  # the driver is about to leave, and the text to change
            return None
        if reason := self._reason_to_skip(stage):
            await self._report(stage, "skipped", reason)
            return None
        try:
            record = await self._bring_up_to_date(stage, again, salt)
        except Cancelled:
            raise
        except ModelRefused as error:
            self._halted, self._refusal = str(error), error  # the stage stays unfinished, as after a crash
            return None
        except AriError as error:
            await self._fail(stage, error)
            return None
        await self._report(stage, record.status, record.message, record.fingerprint)
        await pass_on(self._journal, stage, record)
        return record if record.status == "done" else None

    def _reason_to_skip(self, stage: Stage) -> str:
        if obstacle := next((self._obstacles[name] for name in stage.after if name in self._obstacles), ""):
            self._obstacles[stage.stage] = obstacle
            return obstacle
        if not stage.enabled:
            return "disabled"
        if hidden := [tool for tool in stage.tools if tool in self._task.config.disabled_tools]:
            if stage.is_needed:
                self._obstacles[stage.stage] = f"{stage.stage} was skipped"
            return f"{hidden[0]} is among the disabled_tools"
        record = self._ledger.records[stage.stage]
        unfinished = record is not None and record.status != "done"  # a file that it left half-way is no result
        is_looping = record is not None and any(len(unit) > 1 and stage in unit for unit in self._graph.units)
        if stage.skip_if_exists and not (unfinished or is_looping) and _is_usable(self._run, stage.skip_if_exists):
            return f"{stage.skip_if_exists} exists"
        return ""

    async def _fail(self, stage: Stage, error: AriError) -> None:
        if isinstance(error, Blocked):
            self._blocked, self._obstacles[stage.stage] = str(error), f"{stage.stage} blocked the paper"
        elif stage.advisory and not isinstance(error, MachineFailed):
            await self._journal.notice(f"the run goes on without {stage.stage}: {error}", until=stage.stage)
        elif isinstance(error, MachineFailed) or (isinstance(error, BudgetSpent) and stage.is_needed):
            self._halted = str(error)
        else:
            self._failures[stage.stage] = str(error)
            if stage.is_needed:
                self._obstacles[stage.stage] = f"{stage.stage} failed"
        await self._report(stage, "blocked" if isinstance(error, Blocked) else "failed", str(error))

    async def _bring_up_to_date(self, stage: Stage, again: _Round | None, salt: int) -> StageRecord:
        reads = self._reads(stage)
        seen = await asyncio.to_thread(self._ledger.view, stage, reads)
        fingerprint, last = self._fingerprint(stage, seen, salt), self._ledger.records[stage.stage]
        if last and (last.fingerprint == fingerprint or self._outlives_edit(stage, last, seen, salt)) and not again:
            if last.status == "running":
                return await self._execute(stage, await asyncio.to_thread(self._ledger.redo, stage, last), reads)
            finished = last.status == "done" or (last.status == "skipped" and last.setup == self._setup)
            if finished and await asyncio.to_thread(self._ledger.outputs_stand, stage, last):
                return last
        record = StageRecord(
            fingerprint=fingerprint,
            attempt=last.attempt + 1 if last else 1,
            setup=self._setup,
            round=again.number if again else 0,
            feedback=again.feedback if again else "",
            written=self._ledger.written,
            before=seen | await asyncio.to_thread(self._ledger.view, stage, stage.products),
        )
        await asyncio.to_thread(self._ledger.keep, seen)
        await asyncio.to_thread(self._ledger.wind_back, seen)
        await asyncio.to_thread(self._ledger.save, stage, record)
        return await self._execute(stage, record, reads)

    def _outlives_edit(self, stage: Stage, last: StageRecord, seen: Hashes, salt: int) -> bool:
        """Neither a person's edit nor publishing the same bundle repeats a reproduction or a judge's work."""
        is_judging = stage.tool in catalogue() and not stage.skill and catalogue()[stage.tool].service == "ors-judge"
        if not is_judging or last.status == "running" or not last.written or last.written != self._ledger.written:
            return False
        tested, published = self._run.read_optional(layout.ORS_SEED, Seed), BundlePaths(self._run).read_record()
        is_same_bundle = tested and published and not tested.error and tested.bundle_sha256 == published.bundle_sha256
        ignored = [layout.PAPER_TEX, report_file("final"), *([layout.PUBLISH_RECORD] if is_same_bundle else [])]
        then = {path: last.before.get(path) for path in ignored if path in seen}
        return last.fingerprint == self._fingerprint(stage, seen | then, salt)

    async def _execute(self, stage: Stage, record: StageRecord, reads: list[str]) -> StageRecord:
        await self._report(stage, "running", f"pass {record.round + 1}" if record.round else "", record.fingerprint)
        task = self._task.scoped(f"workflow/{stage.stage}/{record.fingerprint}-{record.attempt}")
        try:
            result = await self._call(task, stage, record)
            requested_in(result)
        except AriError as error:
            if not (stage.is_needed or isinstance(error, Blocked | Cancelled | MachineFailed | ModelRefused)):
                await asyncio.to_thread(self._ledger.undo, stage, record, is_users=self._is_users(stage))
            if isinstance(error, ENDS_EVERY_STEP):
                raise  # the record stays open, so that a resume reuses what was paid for
            status = "blocked" if isinstance(error, Blocked) else "failed"
            await asyncio.to_thread(self._close, stage, record, reads, status=status, message=str(error))
            raise
        notices = result.get("notices")
        for notice in notices if isinstance(notices, list) else ():
            await self._journal.notice(str(notice), until=stage.stage)
        reason = str(result.get("skipped_reason") or "")
        status = "skipped" if reason else "done"
        return await asyncio.to_thread(self._close, stage, record, reads, status=status, message=reason, result=result)

    async def _call(self, task: Task, stage: Stage, record: StageRecord) -> calling.Result:
        names = partial(look_up, fixed=self._names | {"vlm_feedback": record.feedback}, study=self._study)
        arguments = calling.with_file_texts(stage, fill(stage.inputs, names), self._run)
        stamp, is_users = _stamp(self._run, stage), self._is_users(stage)
        try:
            async with asyncio.timeout(None if is_users else stage.timeout_seconds):  # the agent service times those
                result = await calling.carry_out(task, stage, arguments, names)
        except TimeoutError:
            raise AriError(f"it took longer than its timeout_seconds, {stage.timeout_seconds:g}") from None
        if not result.get("skipped_reason") and stamp == _stamp(self._run, stage):
            await asyncio.to_thread(self._save_result, stage, result, is_users=is_users)
        return result

    def _is_users(self, stage: Stage) -> bool:
        return bool(stage.react or find_skill(self._task.config.skills, stage.skill or ""))

    def _save_result(self, stage: Stage, result: calling.Result, *, is_users: bool) -> None:
        """An operation writes its own files. Only a report that it knows nothing of is filled from its reply."""
        name = stage.outputs.get("file", "")
        marker = self._run.file(f"{layout.STAGES}/{stage.stage}.saves_reply")
        if is_users:
            calling.save_result(self._run, stage, result)
        elif name.endswith(".json") and (marker.exists() or not self._run.file(name).exists()):
            files.write(marker, name)
            calling.save_result(self._run, stage, result)

    def _close(self, stage: Stage, record: StageRecord, reads: list[str], **outcome: Any) -> StageRecord:
        now, made = self._ledger.on_disk(reads), self._ledger.on_disk(stage.products)
        rewritten = {path: now[path] for path in now if path.endswith(".tex") and now[path] != record.before.get(path)}
        self._ledger.keep(after := rewritten | made)
        closed = record.model_copy(update={"after": after, **outcome})
        self._ledger.save(stage, closed)
        return closed

    def _reads(self, stage: Stage) -> list[str]:
        """A stage that does not say what it reads is taken to read all that its dependencies make."""
        names = partial(look_up, fixed=self._names, study=self._study)
        loaded = calling.file_inputs(stage, fill(stage.inputs, names), self._run).values()
        inherited = [path for name in stage.after for path in self._graph.stages[name].products]
        own = inherited if stage.reads is None else stage.reads
        return [*own, *(path for path in loaded if path and self._run.file(path).is_file())]

    def _fingerprint(self, stage: Stage, seen: Hashes, salt: int) -> str:
        def value(name: str) -> Any:  # a checkpoint that was moved has not changed
            return "" if name.partition(".")[0] == "pre" else look_up(name, self._names, self._study)

        inputs = as_text(fill(list(templated(stage).values()), value)).replace(str(self._run.checkpoint), "")
        declared = stage.model_dump(mode="json", include={"skill", "tool", "inputs", "outputs", "react", "load_inputs"})
        settings = [dig(self._names["launch_config"], name) for name in stage.config]
        if not {"review", "review.rubric_dir"}.isdisjoint(stage.config):
            settings += _own_rubric(self._task.config.review)
        records = [self._ledger.records[name] for name in stage.after] if stage.reads is None else []
        upstream = [record and record.result for record in records]
        return digest(json.dumps([declared, stage.tools, inputs, settings, seen, upstream, salt], sort_keys=True))

    async def _report(self, stage: Stage, status: StageStatus, message: str, fingerprint: str = "") -> None:
        event = StageChanged(stage=stage.stage, status=status, message=message, fingerprint=fingerprint)
        latest = self._journal.state.stages.get(stage.stage)
        if latest is None or latest.model_dump(exclude={"ts"}) != event.model_dump(exclude={"ts"}):
            await self._journal.append(event)


def _own_rubric(config: ReviewConfig) -> list[str]:
    """The user's rubric lies outside the checkpoint, so its text counts as part of the setting that names it."""
    paths = [Path(config.rubric_dir, config.rubric + end) for end in (".yaml", ".yml") if config.rubric_dir]
    return [path.read_text(errors="replace") for path in paths if path.is_file()]


def _wants_loop(stage: Stage, record: StageRecord) -> bool:
    score = record.result.get("score")
    low = stage.loop_threshold is not None and (score if isinstance(score, int | float) else 1) < stage.loop_threshold
    return bool(stage.loop_back_to) and (low or bool(record.result.get(stage.loop_when_result_key or "")))


def _is_usable(run: Run, name: str) -> bool:
    path = run.file(name)
    if not path.is_file() or not path.stat().st_size:
        return False
    if path.suffix != ".json":
        return True
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return False
    return isinstance(content, dict) and "error" not in content


def _stamp(run: Run, stage: Stage) -> tuple[int, int] | None:
    """Tells whether the tool wrote the stage's output itself."""
    path = run.file(stage.outputs["file"]) if "file" in stage.outputs else None
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path and path.exists() else None
