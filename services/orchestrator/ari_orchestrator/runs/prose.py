"""Completing a goal from its files' roles and from its prose. What it states always stands."""

import asyncio
import re
import shlex
from collections.abc import Awaitable, Callable, Collection, Mapping
from itertools import islice
from pathlib import PurePosixPath

from ari_orchestrator.runs.finding import Finder, Sources, code_of, is_code
from ari_orchestrator.runs.strategy import strategy
from ari_shared.base.errors import BadInput, BadReply
from ari_shared.base.text import shorten
from ari_shared.config.model import LlmConfig
from ari_shared.contracts.api import FileRole
from ari_shared.contracts.goals import ProseReading, ReadGoal
from ari_shared.contracts.inputs import Goal, UserCommand
from ari_shared.science.goal import without_comments
from ari_shared.science.plans import trial_words
from ari_shared.store import node_files

MOST_FILES, MOST_PROGRAMS, CODE_CHARS = 200, 8, 3000
_INTERPRETERS = {".py": "python3", ".sh": "bash", ".r": "Rscript", ".jl": "julia", ".js": "node"}
_ABOUT_SCORING = re.compile(
    r"scor|grad(e|ing)|answer|solutions|secret|hid(e|den)|held.?out|ground.truth|採点|正解|评分|答案", re.I
)


def with_roles(goal: Goal, roles: Mapping[str, FileRole]) -> Goal:
    def having(role: FileRole) -> list[str]:
        return [name for name in roles if roles[name] == role]

    for name in goal.provided_files:
        if roles.get(name) in ("answers", "test"):
            raise BadInput(f"{name} has the role `{roles[name]}`, but the goal provides it to the agent")
    changes = {
        "provided_files": [*goal.provided_files, *having("data")],
        "baseline": _with_files(goal.baseline, having("baseline"), "Baseline"),
        "evaluation": _with_files(goal.evaluation, having("scorer"), "Evaluation"),
        "answers": having("answers"),
        "test_files": list(dict.fromkeys([*goal.test_files, *having("test")])),
    }
    return goal.model_copy(update=changes)


def _with_files(stated: UserCommand | None, names: list[str], heading: str) -> UserCommand | None:
    if stated or not names:
        return stated and UserCommand(command=stated.command, files=[*stated.files, *names])
    commands = [
        shlex.join([interpreter, name])
        for name in names
        if (interpreter := _INTERPRETERS.get(PurePosixPath(name).suffix.lower()))
    ]
    if len(commands) != 1:
        raise BadInput(f"say how to run {', '.join(names)}: add a `Command:` under `## {heading}` to the goal")
    return UserCommand(command=commands[0], files=names)


async def read(goal: Goal, finder: Finder, llm: LlmConfig, ask: Callable[[ReadGoal], Awaitable[ProseReading]]) -> Goal:
    """No model is asked when the explicit forms leave nothing open."""
    files = await asyncio.to_thread(_candidates, goal, finder)
    unplaced = await asyncio.to_thread(_unplaced, goal, finder, files)
    if goal.is_question and not strategy(llm).builds_studies and not (goal.design and goal.design.command):
        notice = "this model is too small to build a study, so the run is a search; give `## Design` a `Command:`"
        goal = goal.model_copy(update={"is_question": False, "design": None, "notices": [*goal.notices, notice]})
    has_kind = goal.design if goal.is_question else goal.baseline or goal.evaluation or goal.repository
    if has_kind and goal.named_metric and goal.higher_is_better is not None and not unplaced:
        return goal
    if not strategy(llm).reads_prose:
        return unread(goal, finder, "the model is too small")
    sealed = set(finder.listed([*goal.test_files, *goal.answers]).values())
    programs = [name for name, path in files.items() if is_code(name) and sealed.isdisjoint([path, *path.parents])]
    request = ReadGoal(
        llm=llm,
        goal=goal,
        files=[f"{name}/" if path.is_dir() else name for name, path in files.items()],
        code={name: shorten(code_of(name, files[name]), CODE_CHARS) for name in programs[:MOST_PROGRAMS]},
    )
    try:
        return _merged(goal, await ask(request), finder)
    except BadReply as error:
        if goal.is_question and not goal.design:
            hint = "list its factors under `## Design`, each as `- method: plain, pruned`"
            raise BadInput(f"the model could not design the study ({error}); {hint}") from error
        return unread(goal, finder, str(error))


def unread(goal: Goal, finder: Finder, why: str) -> Goal:
    """With no reading, an attached file that may hold answers is kept back rather than given to the agent."""
    unplaced = _unplaced(goal, finder, _candidates(goal, finder))
    if not unplaced and goal.named_metric:
        return goal
    sentences = filter(_ABOUT_SCORING.search, re.split(r"(?<=[.!?。])\s|\n\n|\n\s*[-*#]", without_comments(goal.text)))
    risky = " ".join(sentences)
    attached = [
        name for name, path in unplaced.items() if any(path.is_relative_to(one.resolve()) for one in finder.uploads)
    ]
    kept_back = [name for name in attached if unplaced[name].is_file() and PurePosixPath(name).name in risky]
    notice = f"the goal's prose was not read ({why}), so only its explicit forms count"
    inferred = [*goal.inferred, "answers"] if kept_back else goal.inferred
    changes = {"answers": [*goal.answers, *kept_back], "notices": [*goal.notices, notice], "inferred": inferred}
    return goal.model_copy(update=changes)


def _candidates(goal: Goal, finder: Finder) -> Sources:
    """What the goal names or has attached, and some of what lies in those folders."""
    text = without_comments(goal.text)
    found = {path.name: path.resolve() for path in finder.uploads if not node_files.is_meta(path.name)}
    found = finder.mentioned(text) | found
    if goal.environment:
        found = {name: path for name, path in found.items() if not path.is_relative_to(finder.place(goal.environment))}
    inside = {
        f"{name}/{child.relative_to(path)}": child
        for name, path in found.items()
        if path.is_dir() and not any((path / mark).exists() for mark in (".git", "pyvenv.cfg", "conda-meta"))
        for child in sorted(islice(path.rglob("*"), 10 * MOST_FILES))
        if child.is_file() and not node_files.is_secret(child.name) and "__pycache__" not in child.parts
    }
    ranked = sorted((found | inside).items(), key=lambda item: (item[1].name not in text, item[0] not in found))
    return dict(ranked[:MOST_FILES])


def _unplaced(goal: Goal, finder: Finder, files: Sources) -> Sources:
    """Those that no explicit form accounts for."""
    commands = [one for one in (goal.baseline, goal.evaluation) if one]
    listed = [*goal.provided_files, *goal.answers, *goal.test_files, *(name for one in commands for name in one.files)]
    placed = {path for name in listed for path in finder.listed([name]).values()}
    placed |= {path for one in commands for path in finder.in_command(one.command).values()}
    placed |= set(finder.in_command(trial_words(goal)).values())
    placed |= {finder.place(goal.repository.path)} if goal.repository and goal.repository.path else set()
    return {name: path for name, path in files.items() if placed.isdisjoint([path, *path.parents])}


def _merged(goal: Goal, reading: ProseReading, finder: Finder) -> Goal:
    def new(names: list[str]) -> list[str]:
        return [name for name in names if _unplaced(goal, finder, finder.listed([name]))]

    tests = new(reading.test_files)
    answers = [name for name in new(reading.answers) if name not in tests]
    hidden = {*tests, *answers}

    def command(one: UserCommand | None, others: Collection[str] = ()) -> UserCommand | None:
        own = [name for name in new(one.files) if name not in hidden and name not in others] if one else []
        return one and UserCommand(command=one.command, files=own)

    is_contest = goal.baseline or goal.repository or reading.baseline or reading.repository
    names_primary = goal.named_metric in (None, *reading.metrics[:1]) or not reading.metrics
    filled: dict[str, object] = {
        "metric_names": None if goal.named_metric else reading.metrics,
        "baseline": None if goal.repository or goal.is_question or reading.repository else command(reading.baseline),
        "evaluation": command(reading.scorer, reading.baseline.files if reading.baseline else ()),
        "repository": None if goal.baseline or goal.is_question else reading.repository,
        "is_question": reading.is_question and not is_contest,
        "design": reading.design,
    }
    changes = {field: value for field, value in filled.items() if value and not getattr(goal, field)}
    has_metric = goal.named_metric or reading.metrics
    if goal.higher_is_better is None and reading.higher_is_better is not None and has_metric and names_primary:
        changes["higher_is_better"] = reading.higher_is_better
    data = [name for name in new(reading.data) if name not in hidden]
    for field, more in (("provided_files", data), ("answers", answers), ("test_files", tests)):
        if more:
            changes[field] = [*getattr(goal, field), *more]
    unclear = [f"unclear: {doubt}" for doubt in reading.unclear]
    provided = set(finder.listed(goal.provided_files).values())
    unclear += [
        f"unclear: {name} seems to hold answers, but the goal provides it, so the agent sees it"
        for name, path in finder.listed([*reading.answers, *reading.test_files]).items()
        if not provided.isdisjoint([path, *path.parents])
    ]
    return goal.model_copy(update=changes | {"inferred": list(changes), "notices": [*goal.notices, *unclear]})
