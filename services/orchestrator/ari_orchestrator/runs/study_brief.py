"""Where a run's study stands, and what it found."""

from ari_shared.contracts.designs import Design, Progress
from ari_shared.contracts.study_reading import FailedCell, HypothesisStatus, StudyBrief
from ari_shared.science import findings, plans
from ari_shared.science.analysis import Analysis
from ari_shared.science.state import RunState
from ari_shared.store import layout
from ari_shared.store.study import Study

FEW_EFFECTS = 12


def is_question(study: Study, state: RunState) -> bool:
    """Until there is a plan, which a run that fails early never has, the goal tells."""
    is_unplanned = "survey" not in state.stages and study.run.file(layout.INPUTS).exists()
    return state.is_question or (is_unplanned and study.inputs.goal.is_question)


def design_of(state: RunState) -> Design | None:
    """As declared, or else as planned."""
    if declared := state.designs.get(state.standing.get(plans.NAME, "")):
        return declared if declared.seeds else None
    return state.plan.design if state.plan else None


def brief_of(study: Study, state: RunState) -> StudyBrief | None:
    if (design := design_of(state)) is None:
        return None
    stage, recipe = state.stages.get(design.name), design.recipe or design.control.recipe
    brief = StudyBrief(
        factors={factor.name: factor.names for factor in design.factors},
        seeds=len(design.seeds),
        size=plans.size_in_words(design),
        command=recipe.command if recipe else "",
        follows_search=bool(state.plan and state.plan.follows_search),
        progress=(stage and stage.progress) or Progress(done=0, total=plans.cell_count(design) * len(design.seeds)),
        hypotheses=[HypothesisStatus(**dict(one)) for one in design.hypotheses],
        metrics=design.metrics,
        times=design.times,
        higher_is_better=design.higher_is_better,
        confirmatory=design.confirmatory,
    )
    if design.id in state.conclusions and study.answer:
        _add_findings(brief, study.answer)
    return brief


def _add_findings(brief: StudyBrief, analysis: Analysis) -> None:
    design, conclusion, treatment = analysis.design, analysis.conclusion, analysis.design.treatment
    brief.concluded, brief.progress = True, Progress(done=brief.progress.total, total=brief.progress.total)
    for one, answer in zip(brief.hypotheses, conclusion.answers, strict=True):
        one.verdict, one.mixed = answer.verdict, answer.mixed
        if one.verdict == "inconclusive":
            unsettled = reversed(findings.could_have_missed(analysis, one.id))
            one.could_have_missed = {each.metric: size for each, size in unsettled}
    usual = [one for one in conclusion.comparisons if findings.is_against_control(design, one)]
    is_few = sum(one.metric == analysis.metric for one in usual) <= FEW_EFFECTS
    brief.effects = [one for one in usual if not one.where or (is_few and one.metric == analysis.metric)]
    brief.disagreements, brief.trade_offs = findings.disagreements(analysis), findings.trade_offs(analysis)
    brief.scaling = findings.scaling(analysis)
    brief.failed_cells = [
        FailedCell(levels={treatment.name: one.level} | one.where, failed=one.failed, problem=one.problem)
        for one in conclusion.summaries
        if one.failed and len(one.where) == len(design.conditions)
    ]
