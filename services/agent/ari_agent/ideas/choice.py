"""Which idea the search starts from, and its plan in the checkpoint's `experiment.md`."""

import re
import time

from pydantic import Field

from ari_agent.strategy import strategy
from ari_shared.base import files
from ari_shared.base.errors import BadInput, BadReply
from ari_shared.base.operations import Data, Nothing
from ari_shared.base.prompts import templates
from ari_shared.base.text import now, read_text
from ari_shared.contracts.ideas import PLAN_PROMOTE, SELECT_ROOT_IDEA, Ideas, Plan, PromotePlan, RootSelection
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.study import Study

render = templates(__file__)
OPENING, CLOSING = "<!-- AUTO-APPENDED BY VirSci", "<!-- END AUTO-APPENDED -->"
_BLOCK = re.compile(rf"^{re.escape(OPENING)}.*?{re.escape(CLOSING)}\n?", re.DOTALL | re.MULTILINE)
_SECTION = re.compile(r"^[ \t]*(?:#+[ \t]*)?§?[ \t]*(\d{1,2})[.):][ \t]+(\S.*)$", re.MULTILINE)


class RootChoice(Data):
    rationale: str
    chosen_index: int = Field(ge=0)


@handles(SELECT_ROOT_IDEA)
async def select_root_idea(task: Task, _: Nothing) -> RootSelection:
    pool, study = await _pool(task), Study(task.run)
    wanted = task.config.root_idea_selection.enabled and strategy(task).discusses_ideas
    if not wanted or len(pool.ideas) < 2 or pool.ideas[0].pinned:
        return RootSelection()

    def in_pool(choice: RootChoice) -> None:
        if choice.chosen_index >= len(pool.ideas):
            raise ValueError(f"the indexes run from 0 to {len(pool.ideas) - 1}")

    model = task.model("root_select")
    prompt = render(
        "root.md",
        goal=study.inputs.goal.text,
        machine=study.machine.summary if study.machine else "",
        nodes=task.config.bfts.max_total_nodes,
        ideas=pool.ideas,
        room=model.room // 2,
    )
    try:
        choice = await model.ask("choice", prompt, RootChoice, check=in_pool, temperature=0, max_tokens=2048)
    except BadReply as error:
        choice = RootChoice(chosen_index=0, rationale=f"The best-scored idea is kept: {error}")
    files.write_json(task.run.file(layout.IDEAS), _with_first(pool, choice.chosen_index, choice.rationale))
    return RootSelection(
        record={
            "ts": time.time(),
            "ts_iso": now(),
            "trigger": "root_idea_selection",
            "executed": choice.chosen_index != 0,
            "decision": {"action": "root_swap" if choice.chosen_index else "root_keep", **choice.model_dump()},
            "extra": {"pool_size": len(pool.ideas)},
        }
    )


@handles(PLAN_PROMOTE)
async def plan_promote(task: Task, request: PromotePlan) -> Plan:
    pool = await _pool(task)
    if request.index:
        if request.index >= len(pool.ideas):
            raise BadInput(f"there is no idea {request.index}: the run has {len(pool.ideas)}, numbered from 0")
        pool = _with_first(pool, request.index, "Chosen by the user.")
        files.write_json(task.run.file(layout.IDEAS), pool)
    if not pool.ideas:
        return Plan()
    if task.config.plan_promote != "off":
        path = task.run.file(layout.GOAL)
        goal = _BLOCK.sub("", read_text(path) if path.exists() else Study(task.run).inputs.goal.text).rstrip()
        files.write(path, f"{goal}\n\n{plan_block(pool, full=task.config.plan_promote == 'full')}\n")
    idea = pool.ideas[0]
    text = "\n\n".join(filter(None, [idea.title, idea.description, idea.experiment_plan]))
    direction = "higher" if pool.higher_is_better else "lower"
    metric = f"{pool.primary_metric} ({direction} is better). {pool.metric_rationale}" if pool.primary_metric else ""
    return Plan(text=f"{text}\n\nSuggested metric: {metric}" if metric else text, suggested_metric=pool.primary_metric)


async def _pool(task: Task) -> Ideas:
    """The ideas as the task first found them, or a second delivery would swap them back."""
    return task.records.get("pool", Ideas) or await task.records.commit("pool", Study(task.run).ideas)


def _with_first(pool: Ideas, index: int, rationale: str) -> Ideas:
    ideas = list(pool.ideas)
    ideas[0], ideas[index] = ideas[index], ideas[0]
    choice = {"chosen_index": index, "swapped_with": 0, "rationale": rationale}
    return pool.model_copy(update={"ideas": ideas, "root_choice": choice})


def plan_block(pool: Ideas, *, full: bool) -> str:
    """The model's words are quoted, so that none is read as a section or a hint of the user's."""
    idea = pool.ideas[0]
    headings = [f"{number}. {title}" for number, title in _SECTION.findall(idea.experiment_plan)]
    plan = idea.experiment_plan if full or not headings else "\n".join(headings)
    body = render("plan.md", idea=idea, plan=plan, alternatives=pool.ideas[1:]).replace("<!--", "&lt;!--")
    quoted = "\n".join(f"> {line}".rstrip() for line in body.splitlines())
    return f"{OPENING}: the whole plan is in idea.json -->\n## Selected idea\n\n{quoted}\n\n{CLOSING}"
