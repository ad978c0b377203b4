"""From a goal and its survey to ranked ideas."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from ari_agent.ideas.discussion import MAX_PAPERS, Briefing, discuss
from ari_agent.literature.references import normalised
from ari_agent.strategy import strategy
from ari_shared.agentkit import source_map
from ari_shared.base import files
from ari_shared.base.errors import BadReply
from ari_shared.base.operations import Data
from ari_shared.base.prompts import templates
from ari_shared.base.text import one_line
from ari_shared.contracts.ideas import GENERATE_IDEAS, GeneratedIdeas, Idea, Ideas, IdeasRequest
from ari_shared.contracts.literature import References
from ari_shared.model.client import Model
from ari_shared.model.messages import Message, user
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.study import Study

render = templates(__file__)
Score = Annotated[float, Field(ge=0, le=1)]
Title = Annotated[str, Field(min_length=1), AfterValidator(one_line)]


class IdeaDraft(Data):
    title: Title
    description: str
    """The hypothesis, why it should hold, and in words how large a gain to expect."""
    novelty: str
    """How it differs from the usual way, and from any listed paper, by key."""
    feasibility: str
    experiment_plan: str = Field(min_length=1)


class IdeaDrafts(Data):
    gap_analysis: str
    ideas: list[IdeaDraft] = Field(min_length=1)
    primary_metric: str
    higher_is_better: bool
    metric_rationale: str


class IdeaScore(Data):
    reason: str = ""
    novelty: Score
    feasibility: Score
    clarity: Score


class IdeaScores(Data):
    scores: list[IdeaScore]


class ShortIdea(Data):
    title: str = Field(min_length=3, max_length=60)
    plan: str = Field(min_length=3, max_length=200)


@handles(GENERATE_IDEAS)
async def generate_ideas(task: Task, request: IdeasRequest) -> GeneratedIdeas:
    seed = Ideas() if request.topic else Study(task.run).ideas
    pinned = [idea for idea in seed.ideas if idea.pinned]
    briefing = Briefing(request.topic, []) if request.topic else _briefing(task, pinned)
    briefing = replace(briefing, known=request.experiment_context)
    try:
        made = await _new_ideas(task, briefing)
    except BadReply as error:
        made = GeneratedIdeas(virsci_integration_status="reimpl: no usable reply")
        made.notices.append(f"No usable ideas came, so the run follows its {'idea' if pinned else 'goal'}: {error}")
    distinct: dict[str, Idea] = {}
    for idea in [*pinned, *sorted(made.ideas, key=lambda idea: -idea.overall_score)]:
        distinct.setdefault(normalised(idea.title), idea)
    made.ideas = list(distinct.values())
    if pinned and seed.primary_metric:  # a child run keeps its parent's metric
        made.primary_metric, made.higher_is_better = seed.primary_metric, seed.higher_is_better
        made.metric_rationale = seed.metric_rationale
    if not request.topic:
        files.write_json(task.run.file(layout.IDEAS), Ideas.model_validate(made.model_dump()))
    return made


def _briefing(task: Task, pinned: list[Idea]) -> Briefing:
    study = Study(task.run)
    return Briefing(
        goal=study.inputs.goal.text,
        papers=(task.run.read_optional(layout.SURVEY, References) or References()).papers,
        machine=study.machine.summary if study.machine else "",
        files=source_map.code_of(study, None, min(8000, task.model("idea").room // 8)),
        datasets=tuple(f"{one.name} ({one.size:,} B)" for one in study.inputs.provided.datasets),
        pinned=tuple(f"{idea.title}: {idea.description}" for idea in pinned),
        ancestors=_ancestors_titles(task, study),
    )


def _ancestors_titles(task: Task, study: Study) -> tuple[str, ...]:
    titles, visited = list[str](), {study.run.id}
    while (parent := study.meta.parent_run_id) and parent not in visited:
        visited.add(parent)
        if (run := task.runtime.workspace.relative(parent)) is None:
            break
        study = Study(run)
        titles += [idea.title for idea in study.ideas.ideas]
    return tuple(dict.fromkeys(titles))


async def _new_ideas(task: Task, briefing: Briefing) -> GeneratedIdeas:
    config = task.config.ideas
    pivoted = task.envelope.run_id and Study(task.run).meta.disable_generate_ideas
    if pivoted or not config.enabled or "generate_ideas" in task.config.disabled_tools:
        return GeneratedIdeas(virsci_integration_status="reimpl: turned off")
    model = task.model("idea")
    if not strategy(task).discusses_ideas:
        made = GeneratedIdeas(virsci_integration_status="reimpl: no discussion with a small model")
        if not briefing.pinned:
            short = await model.ask("idea", render("short.md", goal=briefing.goal), ShortIdea, max_tokens=120)
            made.ideas, made.n_agents = [Idea(title=one_line(short.title), experiment_plan=short.plan)], 1
        return made
    opening = briefing.opening(model, task.config.bfts.timeout_per_node)
    said = await discuss(model, opening, briefing, config)
    prompt = [opening, user(render("drafts.md", heard=said, count=config.count, room=model.room // 3))]
    drafts = await model.ask("drafts", prompt, IdeaDrafts, max_tokens=8192)
    made = GeneratedIdeas(
        **drafts.model_dump(exclude={"ideas"}),
        ideas=[Idea(**draft.model_dump()) for draft in drafts.ideas[: config.count]],
        papers_analyzed=min(len(briefing.papers), MAX_PAPERS),
        n_agents=len({(one.team, one.persona) for one in said}),
        discussion_rounds=max((one.round for one in said), default=0),
        virsci_integration_status=f"reimpl: {'team' if config.live else 'persona'} discussion",
    )
    try:
        await _score(model, opening, made.ideas)
    except BadReply as error:
        made.notices.append(f"The ideas could not be scored, and stay in the order proposed: {error}")
    return made


async def _score(model: Model, opening: Message, ideas: list[Idea]) -> None:
    """By a reader who took no part in the discussion."""

    def one_each(reply: IdeaScores) -> None:
        if len(reply.scores) != len(ideas):
            raise ValueError(f"give exactly {len(ideas)} scores, in the order of the ideas")

    prompt = [opening, user(render("scores.md", ideas=ideas, room=model.room // 3))]
    reply = await model.ask("scores", prompt, IdeaScores, check=one_each, temperature=0)
    for idea, score in zip(ideas, reply.scores, strict=True):
        idea.novelty_score, idea.feasibility_score = score.novelty, score.feasibility
        idea.overall_score = round((2 * score.novelty + score.feasibility + score.clarity) / 4, 2)
