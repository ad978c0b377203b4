"""Driving a run: in the terminal, with live progress and Ctrl-C, or in a process that outlives the terminal."""

import asyncio
import os
import signal
import subprocess
import sys
import time
import uuid

import typer
from rich.console import Console
from rich.text import Text

from ari.terminal import display, summaries
from ari.terminal.replays import replay_text
from ari_orchestrator.runs.lease import last_owner
from ari_orchestrator.runs.summary import summarise
from ari_shared.base.errors import AriError
from ari_shared.base.text import one_line, read_text
from ari_shared.config.process import Settings
from ari_shared.contracts.runs import DRIVE_RUN, DriveRun, Replay, RunOutcome
from ari_shared.runtime.runtime import Runtime
from ari_shared.store import layout
from ari_shared.store.journal import caught_up
from ari_shared.store.ledger import ledger_of
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run


class Progress:
    """Prints a journal's events from now on."""

    def __init__(self, run: Run, out: Console) -> None:
        self._run, self._out, self._metric = run, out, ""
        self.state, self._reader = caught_up(run)

    def catch_up(self) -> None:
        events = self._reader.read()
        if not self._metric and self._run.file(layout.METRIC_CONTRACT).exists():
            self._metric = Study(self._run).contract.key
        for event in events:
            self.state.apply(event)
            if line := display.event_line(event, self._metric):
                self._out.print(line)

    async def follow(self, until: asyncio.Task[RunOutcome]) -> None:
        with self._out.status("starting", refresh_per_second=4) as spinner:
            while not until.done():
                await asyncio.wait([until], timeout=0.25)
                self.catch_up()
                if self._out.is_terminal:
                    spent = display.spent(ledger_of(self._run).summary())
                    spinner.update(f"{display.activity(self.state)} · {spent}")


async def drive(runtime: Runtime, run: Run, *, paper_only: bool = False, as_json: bool = False) -> int:
    """Returns the exit code."""
    progress = Progress(run, display.console(stderr=True))
    kind, owner = "paper" if paper_only else "drive", last_owner(run, runtime.settings.nats.lease_seconds)
    # The task of an owner that died may still be on the bus: join it, rather than race it.
    orphan = owner.task_id if owner and not owner.alive and runtime.settings.nats.url else ""
    task_id = orphan if orphan.startswith(kind) else f"{kind}/{uuid.uuid4().hex[:12]}"
    driving = asyncio.create_task(
        runtime.call(DRIVE_RUN, DriveRun(paper_only=paper_only), task_id=task_id, run_id=run.id)
    )
    loop = asyncio.get_running_loop()

    def interrupt(received: int) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.remove_signal_handler(number)  # a second signal ends the process at once
        if received == signal.SIGTERM:  # a shutdown, not a change of mind: queued jobs keep their place
            runtime.leave()
        driving.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, interrupt, number)
    await progress.follow(driving)
    code = summaries.INTERRUPTED if driving.cancelled() else summaries.EXIT_CODES.get(driving.result().status, 1)
    summary, replay = summarise(run, progress.state), run.read_optional(layout.REPLAY, Replay)
    if replay and replay.nodes:
        text = replay_text(replay, summary, run)
    else:
        replay, text = None, summaries.summary_text(summary, summaries.whereabouts(summary, run))
    display.console().print((replay or summary).model_dump_json(indent=2) if as_json else Text("\n") + text)
    return code


def detach(run: Run, settings: Settings, *, paper_only: bool = False, as_json: bool = False) -> None:
    """Returns once the new process holds the run. Only the run's id, or its summary, goes to standard output."""
    key = {"ARI_LLM_API_KEY": settings.llm_api_key.get_secret_value()} if settings.llm_api_key else {}
    verb = "paper" if paper_only else "resume"
    command = [sys.executable, "-P", "-m", "ari", verb, str(run.checkpoint), "--as-saved"]
    before = last_owner(run)
    with run.file(layout.DETACHED_LOG).open("wb") as log:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
            env=os.environ | key | {"ARI_LOG_LEVEL": settings.log_level, "ARI_SERVER": ""},
        )  # fmt: skip
    while True:
        ended, owner = process.poll() is not None, last_owner(run)
        if owner and owner.epoch > (before.epoch if before else 0):
            break
        if ended:
            last = one_line(read_text(run.file(layout.DETACHED_LOG)).strip().rpartition("\n")[2], 400).removeprefix(
                "error: "
            )
            raise AriError(f"{run.id} did not start in the background: {last}")
        time.sleep(0.1)
    name = run.id if run.checkpoint.parent.parent == settings.workspace.absolute() else run.checkpoint
    watch, end = display.command("logs", "-f", name), display.command("stop", name)
    display.say(f"It goes on in the background.\n  watch it:  {watch}\n  end it:    {end}")
    typer.echo(summarise(run).model_dump_json(indent=2) if as_json else run.id)
