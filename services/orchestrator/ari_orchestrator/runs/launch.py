"""From a goal to a checkpoint that is ready to be driven. Nothing is spent until the preflight has passed."""

import asyncio
import re
import shutil
import time
import unicodedata
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ari_orchestrator.pipeline import loading
from ari_orchestrator.pipeline.skills import check_skills
from ari_orchestrator.runs import inputs, own_environment, repository
from ari_orchestrator.runs.batch_target import batch_notices, with_goal_hints
from ari_orchestrator.runs.finding import Finder, code_of, words_of
from ari_orchestrator.runs.sealing import in_sight, seal
from ari_orchestrator.runs.style import find_styles, keep_styles
from ari_shared.base import files
from ari_shared.base.errors import BadInput
from ari_shared.base.text import now, one_line
from ari_shared.config.run import RunConfig
from ari_shared.contracts.checks import CHECK_JOBS, CHECK_MODEL, Check, CheckSetup
from ari_shared.contracts.inputs import Goal, RunMeta
from ari_shared.contracts.review import CHECK_RUBRIC
from ari_shared.runtime.runtime import Runtime
from ari_shared.science.goal import without_comments
from ari_shared.science.plans import stated_plan, trial_words
from ari_shared.store import layout, node_files
from ari_shared.store.ledger import CostLine, ledger_of
from ari_shared.store.run_config import save_run_config
from ari_shared.store.workspace import Run, Workspace

MIN_FREE_BYTES = 500 * 2**20


@dataclass(frozen=True)
class Launch:
    """A goal whose files exist and whose workflow is valid."""

    goal: Goal
    located: inputs.Located
    workflow_text: str
    config: RunConfig
    notices: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    packed: repository.Packed | None = None
    styles: list[Path] = field(default_factory=list)


def prepare_launch(
    goal: Goal, finder: Finder, config: RunConfig, *, config_file: Path | None = None, own: Sequence[Path] = ()
) -> Launch:
    if goal.environment:
        goal = goal.model_copy(update={"environment": own_environment.located(goal.environment, finder, config)})
    located = inputs.locate(goal, finder, own)
    packed = repository.attach(goal, located, finder, own)
    seal(located, finder.listed(goal.test_files), packed.names if packed else ())
    _require_unix_scripts(goal, finder)
    config = with_goal_hints(config, goal)
    notices = (
        goal.notices + batch_notices(config, goal) + in_sight(goal, located, finder, packed.names if packed else ())
    )
    notices += repository.notices(goal, packed, located.provided) if packed else []
    if goal.design and stated_plan(goal, goal.design).follows_search and not goal.design.command:
        notices.append("`## Design` is left out: it needs a `Command:` that runs the program in given conditions")
    notices += [
        f"{name} is not given to experiments: ARI keeps that name for itself or for keys" for name in located.left_out
    ]
    if layout.UPLOADS in located.provided and not any(layout.UPLOADS in one for one in goal.provided_files):
        notices.append("uploads/ holds too many files to copy, so experiments read them in a folder of that name")
    if goal.answers and not goal.evaluation:
        notices.append(f"no scorer is named, so nothing reads {', '.join(goal.answers)}; the agent does not see it")
    unused = _unused(goal, located, finder)
    if unused:
        named = one_line(", ".join(unused), 300)
        notices.append(f"named or attached, but no job gets it: {named}. `## Provided Files` gives files to jobs")
    styles = find_styles(config.paper.style, finder)
    return Launch(goal, located, loading.prepare(config_file, config), config, notices, unused, packed, styles)


def _require_unix_scripts(goal: Goal, finder: Finder) -> None:
    """A shell takes a carriage return for a part of the line's last word, and may run on with the wrong argument."""
    commands = [trial_words(goal), *(one.command for one in (goal.baseline, goal.evaluation) if one)]
    places = [(finder, "; ".join(commands))]
    if (stated := goal.repository) and not stated.ref and not finder.confined:
        words = f"{stated.measure or ''}; {stated.check or ''}"
        places += [(finder, words), (Finder(finder.place(stated.path)), words)]
    for place, command in places:
        for name, path in place.in_command(command).items():
            is_script = name.endswith((".sh", ".bash")) or re.search(rf"(^|[;&|] *)\./{re.escape(name)}", command)
            if is_script and path.is_file():
                with path.open("rb") as file:
                    first = file.readline(1000)
                if first.endswith(b"\r\n"):
                    raise BadInput(f"{name} has Windows line ends, which a shell misreads; save it with LF line ends")


def _unused(goal: Goal, located: inputs.Located, finder: Finder) -> list[str]:
    """What the goal's text or its code names, and what is attached."""
    sources = located.provided | located.baseline | located.scorer
    code = "\n".join(code_of(name, path) for name, path in sources.items())
    elsewhere = [*goal.test_files, *filter(None, [goal.environment, goal.repository.path if goal.repository else None])]
    used = [*sources.values(), *map(finder.place, elsewhere)]
    named = finder.mentioned(without_comments(goal.text)) | finder.mentioned(" ".join(words_of(code)))
    attached = {path.name: path.resolve() for path in finder.uploads if not node_files.is_meta(path.name)}
    named |= {name: path for name, path in attached.items() if path.is_file() and name in located.provided}
    return [
        name
        for name, path in named.items()
        if not name.startswith("/") and not any(path.is_relative_to(one) or one.is_relative_to(path) for one in used)
    ]


async def preflight(
    runtime: Runtime, config: RunConfig, *, model: bool = True, workflow_text: str = "", account: str | None = None
) -> list[Check]:
    operations = [CHECK_MODEL, CHECK_JOBS, CHECK_RUBRIC] if model else [CHECK_JOBS, CHECK_RUBRIC]
    request = CheckSetup(config=config, needs_tex=not config.no_paper)
    replies = await asyncio.gather(*(runtime.call(one, request, account=account) for one in operations))
    skills = await check_skills(runtime, config, workflow_text)
    return [*(check for reply in replies for check in reply.checks), *skills, _check_disk(runtime.workspace)]


def _check_disk(workspace: Workspace) -> Check:
    existing = next(folder for folder in (workspace.root, *workspace.root.parents) if folder.exists())
    free = shutil.disk_usage(existing).free
    if free < MIN_FREE_BYTES:
        remedy = "free some space, or set ARI_WORKSPACE to a folder on another disk"
        return Check(name="disk", status="failed", detail=f"only {free / 2**20:.0f} MiB free", remedy=remedy)
    return Check(name="disk", status="ok", detail=f"{free / 2**30:.0f} GiB free")


def require_passed(checks: list[Check]) -> None:
    failed = [check for check in checks if check.status == "failed"]
    if failed:
        lines = (
            f"  {check.name}: {check.detail}" + (f"\n    mend: {check.remedy}" if check.remedy else "")
            for check in failed
        )
        raise BadInput("the preflight failed, and nothing was started:\n" + "\n".join(lines))


def new_run(workspace: Workspace, title: str) -> Run:
    """Claims a directory named `<local time>_<slug>`."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    slug = "_".join(re.findall(r"[A-Za-z0-9-]+", plain)[:8])[:70] or "experiment"
    stem = f"{time.strftime('%Y%m%d%H%M%S')}_{slug}"
    workspace.checkpoints.mkdir(parents=True, exist_ok=True)
    for number in range(1, 10_000):
        run = workspace.run(stem if number == 1 else f"{stem}-{number}")
        try:
            run.checkpoint.mkdir()
        except FileExistsError:
            continue
        return run
    raise BadInput(f"too many runs are called {stem}")


def create_checkpoint(run: Run, launch: Launch, *, owner: str | None = None) -> None:
    """`launch_config.json` is written last: a checkpoint that has it is whole."""
    if run.is_whole:
        raise BadInput(f"{run.checkpoint} already holds a run; carry on with `ari resume`, or choose another folder")
    files.write(run.file(layout.GOAL), launch.goal.text)
    files.write(run.file(layout.WORKFLOW), launch.workflow_text)
    keep_styles(run, launch.styles)
    files.write_json(run.file(layout.INPUTS), repository.freeze(run, launch.goal, launch.located, launch.packed))
    files.write_json(run.file(layout.META), RunMeta(run_id=run.id, created_at=now(), owner=owner))
    save_run_config(run, launch.config)


@contextmanager
def launch_account(workspace: Workspace, config: RunConfig) -> Iterator[Run]:
    """For the model calls that come before a run exists, and count towards its budget."""
    account = workspace.account(f"launch_{uuid.uuid4().hex}")
    save_run_config(account, config)
    try:
        yield account
    finally:
        shutil.rmtree(account.checkpoint)


async def pass_on_charges(account: Run, run: Run) -> None:
    """A reply that an earlier launch paid for is left out."""
    lines, _ = files.read_lines(account.file(layout.LEDGER), 0)
    for line in map(CostLine.model_validate, lines):
        if line.run_id == account.identity:
            await ledger_of(run).charge(line.model_copy(update={"run_id": run.identity}))
