"""Reading a goal's prose into the fields that its explicit forms have."""

import re
from itertools import chain

from pydantic import Field

from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Data
from ari_shared.base.prompts import templates
from ari_shared.base.text import shorten
from ari_shared.contracts.goals import READ_GOAL, ProseReading, ReadGoal
from ari_shared.contracts.inputs import Goal, StatedDesign, StatedFactor
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.science.goal import without_comments
from ari_shared.science.plans import stated_plan

render = templates(__file__)


class StudyDraft(Data):
    factors: list[StatedFactor] = Field(min_length=1)
    seeds: int | None = Field(None, ge=2)


@handles(READ_GOAL)
async def read_goal(task: Task, request: ReadGoal) -> ProseReading:
    room = task.model("eval", request.llm).room
    stated = request.goal.model_dump_json(
        exclude={"text", "title", "notices", "rules", "required_workflow"}, exclude_defaults=True
    )
    text = shorten(without_comments(request.goal.text), room // 2)
    code = {name: shorten(one, room // 4 // len(request.code)) for name, one in request.code.items()}
    prompt = render("goal_reading.md", text=text, stated=stated, files=request.files, code=code)
    reading = await task.ask_once("eval", request.llm, prompt, ProseReading, check=lambda one: _check(one, request))
    goal, reading.design = request.goal, None
    is_contest = goal.baseline or goal.repository or reading.baseline or reading.repository
    if not goal.design and (goal.is_question or (reading.is_question and not is_contest)):
        prompt = render("study_draft.md", text=text, code=code)
        draft = await task.ask_once("eval", request.llm, prompt, StudyDraft, check=lambda one: _design(one, goal))
        reading.design = _design(draft, goal)
    return reading


def _design(draft: StudyDraft, goal: Goal) -> StatedDesign:
    design = StatedDesign(factors=draft.factors, seeds=draft.seeds)
    if odd := [one.name for one in draft.factors if not re.fullmatch(r"\w+", one.name) or not one.levels]:
        raise ValueError(f"the factor {odd[0]!r} needs a one-word name, and levels")
    try:
        stated_plan(goal.model_copy(update={"is_question": True}), design)
    except BadInput as error:
        raise ValueError(str(error)) from error
    return design


def _check(reading: ProseReading, request: ReadGoal) -> None:
    """The model may choose among the user's files and words, and add none."""
    known = {name.rstrip("/") for name in request.files}
    commands = list(filter(None, [reading.baseline, reading.scorer]))
    for name in chain(reading.data, reading.answers, reading.test_files, *(one.files for one in commands)):
        if name.rstrip("/") not in known:
            raise ValueError(f"{name} is not in the list of files; if the goal needs it, say so under `unclear`")
    for one in commands:
        if not one.files and one.command not in request.goal.text:
            raise ValueError(f"list the files of `{one.command}`, or leave it out if the user has given none")
    if (repository := reading.repository) and not request.goal.repository:
        for word in filter(None, [repository.path, repository.ref]):
            if word not in request.goal.text and word.rstrip("/") not in known and word != ".":
                raise ValueError(
                    f"the goal does not say {word}; copy the repository's path and ref as they are written"
                )
    for name in reading.metrics:
        if not re.fullmatch(r"[^\W\d]\S{0,59}", name):
            raise ValueError(f"a metric's name is one word, such as log_loss, not {name!r}")
