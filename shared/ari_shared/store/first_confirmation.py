"""The migration of a checkpoint of ARI 1, whose confirmation is only in `confirmation.json`.

Its verdicts and p-values are kept as recorded, since its paper prints them.
"""

from ari_shared.contracts.confirmation import ConfirmationFile, NodeReruns
from ari_shared.contracts.designs import Answer, Comparison, Conclusion, Design, Level, Role, Summary, Verdict
from ari_shared.science.analysis import Analysis
from ari_shared.science.confirmation import FACTOR, NAME, contest
from ari_shared.science.state import RunState
from ari_shared.science.statistics import repeats_exactly
from ari_shared.store import layout
from ari_shared.store.workspace import Run


def first_confirmation(run: Run, state: RunState) -> Analysis | None:
    """None once the journal has a confirmation of its own: the file is then only a view."""
    own = [one for one in state.designs.values() if one.name == NAME]
    if any(one.test != "welch_one_sided" or one.id in state.conclusions for one in own):
        return None
    if not (old := run.read_optional(layout.CONFIRMATION, ConfirmationFile)):
        return None
    arms = [old.baseline, *old.finalists, *old.controls]
    levels = [_level(old.baseline, "control"), *(_level(arm, "candidate") for arm in old.finalists)]
    levels += [_level(arm, "rival") for arm in old.controls]
    treatment, hypotheses = contest(levels, old.metric, old.higher_is_better)
    stage = state.stages.get(NAME)
    design = Design(
        name=NAME,
        fingerprint=stage.fingerprint if stage and stage.status == "done" and stage.fingerprint else "recorded",
        purpose="confirmation",
        treatment=treatment,
        seeds=list(range(1, old.runs + 1)),
        seeds_wanted=old.runs_planned,
        order="rotated",
        metrics=[old.metric],
        hypotheses=hypotheses,
        test="welch_one_sided",
        alpha=old.alpha,
    )
    conclusion = Conclusion(
        summaries=list(map(_summary, arms)),
        comparisons=[_comparison(old, arm) for arm in old.finalists],
        answers=[Answer(hypothesis=arm.node_id, verdict=_verdict(arm)) for arm in old.finalists],
        chosen=old.best_node_id,
    )
    trials = [
        one.model_copy(update={"node_id": arm.node_id, "levels": {FACTOR: arm.node_id}})
        for arm in arms
        for one in arm.reruns
    ]
    return Analysis(design, conclusion, lambda: trials)


def _level(arm: NodeReruns, role: Role) -> Level:
    return Level(name=arm.node_id, role=role, node_id=arm.node_id, recipe=arm.reruns[0].recipe if arm.reruns else None)


def _summary(arm: NodeReruns) -> Summary:
    problems = [one.problem for one in arm.reruns if one.problem]
    return Summary(level=arm.node_id, estimates=arm.estimates, failed=len(problems), problem="".join(problems[:1]))


def _comparison(old: ConfirmationFile, arm: NodeReruns) -> Comparison:
    sides = [[one.value(old.metric) or 0 for one in side.reruns if not one.problem] for side in (arm, old.baseline)]
    ours, theirs = arm.estimates.get(old.metric), old.baseline.estimates.get(old.metric)
    return Comparison(
        metric=old.metric,
        factor=FACTOR,
        level=arm.node_id,
        against=old.baseline.node_id,
        n=min(map(len, sides)),
        effect=ours.mean - theirs.mean if ours and theirs else None,
        p=arm.p_value,
        p_adjusted=None if arm.p_value is None else min(arm.p_value * len(old.finalists), 1),
        declared=True,
        exact=all(map(repeats_exactly, sides)),
    )


def _verdict(arm: NodeReruns) -> Verdict:
    return "supported" if arm.beats_baseline else "inconclusive"
