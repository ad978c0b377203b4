"""Carrying out a design: declare it, run whichever of its trials have not run, and conclude."""

import asyncio
from functools import partial

from ari_orchestrator.runs.journal import Journal
from ari_orchestrator.studies.ablation import with_files
from ari_orchestrator.studies.conclude import conclude, in_words, record, write_confirmation
from ari_orchestrator.studies.running import run_trials
from ari_shared.base.errors import BadInput
from ari_shared.contracts.designs import Design, Progress
from ari_shared.contracts.events import DesignDeclared, StageChanged
from ari_shared.runtime.task import Task
from ari_shared.science.kept import head_of
from ari_shared.store import layout
from ari_shared.store.designs import add_trials
from ari_shared.store.first_confirmation import first_confirmation
from ari_shared.store.study import Study


async def carry_out(task: Task, journal: Journal, design: Design) -> None:
    """Whatever of it was done before is not done again."""
    state = journal.state
    await _adopt_first_confirmation(journal)
    if state.is_concluded(design):
        return
    if design.split == "test" and not Study(task.run).inputs.test:
        raise BadInput(f"{design.name} asks for test data, and this run has none")
    async with journal.stage(design.name, design.fingerprint) as ending:
        design = await with_files(journal, design)  # on a resume too, since its notice has just lapsed
        if state.standing.get(design.name) != design.id:
            await journal.append(DesignDeclared(design=design))
        design, study = state.designs[design.id], Study(task.run)
        if design.purpose == "confirmation":
            task.run.file(layout.CONFIRMATION).unlink(missing_ok=True)
        trials = await run_trials(
            task.scoped(design.id), study, design, partial(announce, journal, design.name, design)
        )
        preferred = [head.id, *state.nodes] if (head := head_of(state)) else list(state.nodes)
        analysis = await asyncio.to_thread(conclude, design, trials, study.contract, preferred)
        if design.purpose == "confirmation" and design.seeds:
            write_confirmation(study, analysis)
        await record(journal, analysis)
        ending.status, ending.message = "done" if design.seeds else "skipped", in_words(analysis)


async def announce(journal: Journal, stage: str, design: Design, progress: Progress) -> None:
    message = f"{progress.done:,} of {progress.total:,} trials"
    if left := progress.seconds_left:
        amount, unit = (left, "s") if left < 90 else (left / 60, "min") if left < 5400 else (left / 3600, "h")
        message += f", about {max(amount, 1):.0f} {unit} left"
    named = {"stage": stage, "fingerprint": design.fingerprint}
    await journal.append(StageChanged(**named, status="running", message=message, progress=progress))


async def _adopt_first_confirmation(journal: Journal) -> None:
    """Journalled before another can take its place in `confirmation.json`."""
    if old := first_confirmation(journal.run, journal.state):
        add_trials(journal.run, old.design, old.trials)
        if old.design.id not in journal.state.designs:
            await journal.append(DesignDeclared(design=old.design))
        await record(journal, old)
