"""The axes on which a node is scored, and how their scores become one."""

import math
import re
from collections.abc import Iterable, Mapping

from ari_evaluator.review.rubrics import Rubric
from ari_shared.config.search import Axis, Composite, EvaluatorConfig

EPSILON = 0.01
EXTRA_WEIGHT = 0.05
GENERIC = {
    "measurement_validity": "the number measures what it claims to, on a checked answer",
    "comparative_rigor": "it can be compared fairly with its parent and the baseline",
    "novelty": "it tries something beyond the obvious",
    "reproducibility": "it would give the same result again",
    "clarity_of_contribution": "one can tell what was learnt",
}
_ALIGNMENT = "claim_implementation_alignment", "the code does what the direction and the summary say"
_NOT_FOR_NODES = ("overall", "confidence", "ethical_concerns")
# By the words of a venue's domain: each axis, and the words in a plan that call for it.
_PLAN_AXES = {
    "": {
        "ablation_present": r"ablat",
        "baseline_comparison_present": r"baseline|\bsota\b|state.of.the.art",
        "reproducibility_artifact_present": r"\bseeds?\b|reproducib",
        "statistical_test_present": r"p.value|t.test|significan|confidence interval",
        "policy_variants_compared": r"head.to.head|variants",
    },
    r"hpc|supercomputing|systems": {
        "model_calibration_present": r"\bstream\b|calibrat|microbench",
        "model_validation_present": r"roofline|performance model",
        "scaling_study_present": r"(weak|strong).scal|scalability",
        "hardware_counter_evidence": r"\bperf\b|\bpapi\b|likwid|hardware counter",
        "optimised_library_baseline_present": r"blas\b|\bmkl\b|vendor librar",
    },
    r"\bml\b|machine learning|\bai\b|deep learning": {
        "cross_validation_present": r"k.fold|cross.validat",
        "hyperparameter_search_present": r"grid search|random search|hyper.?parameter",
        "classification_metrics_present": r"\bauc\b|\bf1\b|\brecall\b",
        "held_out_eval_present": r"test set|held.out",
        "multi_seed_runs_present": r"(multiple|several) seeds",
    },
    r"theor|algorithms": {
        "formal_proof_present": r"lemma|theorem|\bproof",
        "complexity_analysis_present": r"np.hard|complexity",
        "bound_analysis_present": r"(lower|upper) bound",
    },
    r"hci|human-computer|interaction": {
        "user_study_present": r"participant|user study",
        "ethics_compliance_present": r"\birb\b|informed consent",
        "subjective_measurement_present": r"likert|questionnaire",
    },
}


def plan_axes(plan: str, domain: str) -> dict[str, str]:
    groups = [axes for words, axes in _PLAN_AXES.items() if re.search(words, domain, re.I)][:2]
    return {
        name: "promised by the run's plan"
        for axes in groups
        for name, words in axes.items()
        if re.search(words, plan, re.I)
    }


def venue_axes(rubric: Rubric, plan: str) -> list[tuple[str, str]]:
    """What the paper's reviewers will score, and what the plan promises in the venue's field."""
    dimensions = [(one.name, one.description) for one in rubric.score_dimensions]
    promised = [(one.axis, one.description) for one in rubric.plan_keyword_axes if re.search(one.pattern, plan, re.I)]
    return [*dimensions, *plan_axes(plan, rubric.domain).items(), *promised]


def choose_axes(config: EvaluatorConfig, weights: Mapping[str, float], extras: Iterable[tuple[str, str]]) -> list[Axis]:
    """`weights` are the metric contract's. `extras` are the venue's and the plan's axes, as names and descriptions."""
    axes = {name: Axis(name=name, description=text) for name, text in GENERIC.items()}
    if config.axis_mode == "custom" and config.custom_axes:
        axes = {axis.name: axis for axis in config.custom_axes}
    elif config.axis_mode == "dynamic":
        for given, text in (_ALIGNMENT, *extras):
            if (name := re.sub(r"[^a-z0-9]+", "_", given.lower())) not in _NOT_FOR_NODES:
                axes.setdefault(name, Axis(name=name, description=text, weight=EXTRA_WEIGHT))
    if chosen := weights or config.axis_weights:
        for name, axis in axes.items():
            axes[name] = axis.model_copy(update={"weight": chosen.get(name, 0.2 if name in GENERIC else 1 / len(axes))})
    return [axis for axis in axes.values() if axis.weight > 0]


def composite(kind: Composite, axes: Iterable[Axis], scores: Mapping[str, float]) -> float:
    """An axis that the judge left out is left out here too, rather than counted as 0."""
    pairs = [
        (axis.weight, min(max(scores[axis.name], 0), 1)) for axis in axes if axis.name in scores and axis.weight > 0
    ]
    if not pairs:
        return 0
    total = sum(weight for weight, _ in pairs)
    match kind:
        case "harmonic_mean":
            value = total / sum(weight / max(score, EPSILON) for weight, score in pairs)
        case "arithmetic_mean":
            value = sum(weight * score for weight, score in pairs) / total
        case "geometric_mean":
            value = math.exp(sum(weight * math.log(max(score, EPSILON)) for weight, score in pairs) / total)
        case "weighted_min":
            value = min(score for _, score in pairs)
    return round(value, 6)
