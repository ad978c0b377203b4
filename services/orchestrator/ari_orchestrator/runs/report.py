"""Showing a goal back, before anything is spent on it."""

from collections.abc import Iterator
from functools import partial

from ari_orchestrator.runs.finding import Sources
from ari_orchestrator.runs.launch import Launch
from ari_shared.agentkit.protection import protected_in
from ari_shared.contracts.goals import Finding, GoalReport, Origin
from ari_shared.contracts.inputs import Goal
from ari_shared.model.forecast import forecast
from ari_shared.model.strategy import strategy
from ari_shared.science.plans import size_in_words, stated_plan

MOST_NAMES = 12


def report(launch: Launch, *, offline: bool) -> GoalReport:
    goal, parts = launch.goal, [_metric, _commands, _repository, _design, _files, _test_data, _terms, _cost]
    parts += [] if offline else [_survey]
    return GoalReport(
        findings=[finding for part in parts for finding in part(launch)],
        metric=goal.named_metric,
        higher_is_better=goal.higher_is_better,
        baseline=goal.baseline.command if goal.baseline else goal.repository and goal.repository.measure,
        scorer=goal.evaluation.command if goal.evaluation else None,
        visible=_visible(launch),
        hidden=_hidden(launch),
        unused=[*launch.unused, *launch.located.left_out, *([] if goal.evaluation else goal.answers)],
        notices=launch.notices,
        goal=goal,
    )


def origin(goal: Goal, *fields: str) -> Origin:
    return "stated" if set(fields).isdisjoint(goal.inferred) else "inferred"


def names(paths: list[str]) -> str:
    more = f" and {len(paths) - MOST_NAMES:,} more" if len(paths) > MOST_NAMES else ""
    return ", ".join(paths[:MOST_NAMES]) + more


def _metric(launch: Launch) -> Iterator[Finding]:
    goal = launch.goal
    if goal.named_metric:
        yield Finding(topic="metric", text=goal.named_metric, origin=origin(goal, "metric_names"))
    else:
        yield Finding(topic="metric", text="none is named, so the model will choose one", origin="default")
    if goal.higher_is_better is None:
        yield Finding(topic="direction", text="none is given, so the model will choose it", origin="default")
    else:
        text = f"{'higher' if goal.higher_is_better else 'lower'} is better"
        yield Finding(topic="direction", text=text, origin=origin(goal, "higher_is_better"))
    if others := [name for name in goal.metric_names if name != goal.named_metric]:
        yield Finding(topic="also reported", text=names(others), origin=origin(goal, "metric_names"))


def _commands(launch: Launch) -> Iterator[Finding]:
    goal = launch.goal
    is_searched = not (goal.is_question or goal.repository)
    if goal.baseline:
        yield Finding(topic="baseline", text=goal.baseline.command, origin=origin(goal, "baseline"))
    elif is_searched:
        yield Finding(topic="baseline", text="none, so the first working experiment is it", origin="default")
    if goal.evaluation:
        yield Finding(topic="scorer", text=goal.evaluation.command, origin=origin(goal, "evaluation"))
    elif is_searched:
        yield Finding(topic="scorer", text="none, so each experiment reports its own result", origin="default")


def _design(launch: Launch) -> Iterator[Finding]:
    goal, read = launch.goal, origin(launch.goal, "design")
    if goal.design and (goal.is_question or goal.design.command):
        plan = stated_plan(goal, goal.design)
        design, when = plan.design, "after the search, " if plan.follows_search else "no search, but "
        yield Finding(topic="design", text=when + size_in_words(design), origin=read)
        others = names(design.treatment.names[1:])
        text = f"{design.treatment.name}: {design.control.name} (the control), {others}"
        yield Finding(topic="treatment", text=text, origin=read)
        for factor in design.conditions:
            yield Finding(topic="condition", text=f"{factor.name}: {names(factor.names)}", origin=read)
        if plan.command:
            yield Finding(topic="trial", text=plan.command)
        else:
            yield Finding(topic="trial", text="no command, so the agent builds a harness", origin="default")
    elif goal.is_question:
        yield Finding(topic="design", text="it is in prose, so the model will draft it", origin="default")
    if goal.design or goal.is_question:
        yield from (Finding(topic=f"hypothesis {one.id}", text=one.text) for one in goal.hypotheses)


def _repository(launch: Launch) -> Iterator[Finding]:
    stated, packed = launch.goal.repository, launch.packed
    if stated and packed:
        taken = f"{packed.source.place}, {len(packed.names):,} files: {packed.source.statement}"
        lines = {"repository": taken, "measure": stated.measure, "check": stated.check}
        yield from (Finding(topic=topic, text=text) for topic, text in lines.items() if text)
        if patterns := protected_in(stated):
            yield Finding(topic="protected", text=names(patterns), origin="stated" if stated.protected else "default")


def _shown(sources: Sources) -> list[str]:
    return sorted(f"{name}/" if path.is_dir() else name for name, path in sources.items())


def _visible(launch: Launch) -> list[str]:
    return _shown(launch.located.provided | launch.located.baseline)


def _hidden(launch: Launch) -> list[str]:
    visible = {*launch.located.provided.values(), *launch.located.baseline.values()}
    own = {name: path for name, path in launch.located.scorer.items() if path not in visible}
    return [*_shown(own), *launch.goal.test_files]


def _files(launch: Launch) -> Iterator[Finding]:
    of = partial(origin, launch.goal)
    if visible := _visible(launch):
        yield Finding(topic="the agent sees", text=names(visible), origin=of("provided_files", "baseline"))
    elif not launch.goal.repository:
        yield Finding(topic="the agent sees", text="no files", origin="default")
    if hidden := _hidden(launch):
        yield Finding(topic="hidden from it", text=names(hidden), origin=of("evaluation", "answers", "test_files"))
    if shared := launch.located.shared_with_scorer:
        yield Finding(topic="not to be changed", text=f"{names(shared)}, which the scorer imports", origin="default")


def _test_data(launch: Launch) -> Iterator[Finding]:
    goal, located = launch.goal, launch.located
    if located.test:
        text = f"in the final trials only, the test files stand in for {names(_shown(located.test))}"
        yield Finding(topic="test data", text=text, origin=origin(goal, "test_files"))
    elif (located.provided or located.scorer) and not goal.is_question:
        text = "none is named. If the goal learns from a table, ARI sets a third of its rows aside"
        yield Finding(topic="test data", text="none is named" if goal.repository else text, origin="default")


def _terms(launch: Launch) -> Iterator[Finding]:
    goal = launch.goal
    terms = {
        "environment": goal.environment,
        "packages": names(goal.requirements),
        "worst accepted": None if goal.min_expected_metric is None else f"{goal.min_expected_metric:g}",
        "must hold": goal.correctness,
        "partition": goal.partition,
        "most CPUs": goal.max_cpus,
    }
    yield from (Finding(topic=topic, text=str(text)) for topic, text in terms.items() if text)


def _survey(launch: Launch) -> Iterator[Finding]:
    if sources := launch.config.retrieval.chosen:
        text = f"keywords on the goal's topic, to {', '.join(sources)}. ARI_OFFLINE=1 stops that"
        yield Finding(topic="sent out", text=text, origin="default")


def _cost(launch: Launch) -> Iterator[Finding]:
    config = launch.config
    if config.llm.model and strategy(config.llm).reads_instructions:  # a small model does little of this work
        nodes = 1 if launch.goal.is_question else config.bfts.max_total_nodes
        yield Finding(topic="expected cost", text=forecast(config, nodes), origin="default")
