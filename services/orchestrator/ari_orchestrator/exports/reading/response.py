"""Each point of each review, beside the experiment that answered it. Every number is from a trial."""

import re
from collections.abc import Iterator

from ari_shared.base import files
from ari_shared.base.prompts import templates
from ari_shared.contracts.designs import Comparison, Design
from ari_shared.contracts.rounds import AnsweredReview, FollowUp, Found, ReviewExperiment, SortedReview
from ari_shared.science import findings, plans
from ari_shared.science.analysis import Analysis
from ari_shared.science.follow_ups import build_stage
from ari_shared.science.state import RunState
from ari_shared.science.statistics import leaning
from ari_shared.store import layout
from ari_shared.store.designs import read_analysis, trials_file
from ari_shared.store.journal import current_state
from ari_shared.store.workspace import Run

render = templates(__file__, "../templates")


def response_of(run: Run) -> list[AnsweredReview]:
    """Those that led to experiments, then the latest."""
    latest = run.read_if_sound(layout.REVIEW_POINTS, SortedReview)
    if latest is None or latest.round is None:
        return []
    state = current_state(run)
    return [
        AnsweredReview(**dict(one), experiments=[_experiment(run, state, wanted) for wanted in one.follow_ups])
        for one in [*state.rounds, *([latest.round] if latest.round.number > len(state.rounds) else [])]
    ]


def write_response(run: Run) -> None:
    if reviews := response_of(run):
        text = render("response.md", reviews=reviews, plain=_plain, where=plans.where_in_words)
        files.write(run.file(layout.RESPONSE), f"{text}\n")


def _plain(text: str) -> str:
    """A model's words stay words: no link, image, tag or cell."""
    return re.sub(r"([\\\[\]<|])", r"\\\1", " ".join(text.split()))


def _experiment(run: Run, state: RunState, wanted: FollowUp) -> ReviewExperiment:
    planned = wanted.design
    design, stage = state.designs.get(state.standing.get(planned.name, "")), state.stages.get(build_stage(planned.name))
    shown = ReviewExperiment(
        name=planned.name,
        status="running" if stage else "planned",
        size=plans.size_in_words(design or planned),
        factors={factor.name: factor.names for factor in planned.factors},
    )
    if design and design.id in state.conclusions:
        analysis = read_analysis(run, design)
        failed = [one for one in analysis.conclusion.summaries if one.failed and not one.where]
        shown.status, shown.findings = "done", list(_findings(analysis, planned))
        shown.reason = " ".join(f"{one.failed} trials of {one.level} failed: {one.problem}." for one in failed)
        shown.trials_file = trials_file(run, design).relative_to(run.checkpoint).as_posix()
    elif reason := wanted.passed_over or (stage and stage.status == "skipped" and stage.message):
        shown.status, shown.reason = "not_run", reason
    return shown


def _findings(analysis: Analysis, planned: Design) -> Iterator[Found]:
    design = analysis.design
    words = {level.node_id or level.name: level.name for level in planned.treatment.levels}
    for one in analysis.conclusion.comparisons:
        if one.metric in (design.focus or design.metrics) and findings.is_against_control(design, one):
            own, control = (
                analysis.summary(name, one.where).estimates.get(one.metric) for name in (one.level, one.against)
            )
            said = one.model_dump() | {"level": words[one.level], "against": words[one.against]}
            means = {"mean": own and own.mean, "control_mean": control and control.mean}
            ratio = one.ratio if one.on_logs else None
            yield Found.model_validate(said | means | {"ratio": ratio, "reading": _reading(design, one)})


def _reading(design: Design, one: Comparison) -> str:
    if one.effect is None:
        return "not measured"
    if not (sign := leaning(one)):
        return "the same" if one.exact and one.p == 1 else "unclear"
    if one.metric not in design.higher_is_better:
        return "higher" if sign > 0 else "lower"
    return "better" if (sign > 0) == design.higher_is_better[one.metric] else "worse"
