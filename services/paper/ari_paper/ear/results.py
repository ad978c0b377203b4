"""The recorded measurements as tables, with every digit."""

from ari_paper.ear.text import table
from ari_shared.contracts.designs import Contrast
from ari_shared.contracts.trials import Results
from ari_shared.science.analysis import Analysis
from ari_shared.science.statistics import TESTS
from ari_shared.science.study_tables import comparisons_csv, rows_csv, trials_csv
from ari_shared.store.study import Study


def role_of(study: Study, node_id: str) -> str:
    roles = [role for role, node in (("baseline", study.baseline), ("best", study.best)) if node and node.id == node_id]
    return ", ".join(roles)


def is_study(study: Study) -> bool:
    """It answers a question, so it has designs and no winner."""
    return study.confirmation is None and any(one.design.purpose == "study" for one in study.results)


def title_of(analysis: Analysis) -> str:
    design = analysis.design
    if design.purpose == "confirmation" and design.split == "test":
        return "The test on held-out data"
    if design.purpose == "confirmation":
        return "Fresh reruns of the baseline and the finalists"
    titles = {"ablation": "Each kept change left out", "review": f"A reviewer's experiment ({design.name})"}
    return titles.get(design.purpose, "The study") + ("" if design.confirmatory else ", exploratory")


def hypothesis_table(analysis: Analysis) -> str:
    rows = [[one.id, one.text, analysis.verdicts[one.id]] for one in analysis.design.hypotheses]
    return table(["Hypothesis", "Statement", "Verdict"], rows)


def comparison_table(analysis: Analysis) -> str:
    """Those that were declared, and each level against the control in the first metric."""
    rows = [
        [one.metric, one.level, one.against, condition_of(one), one.effect, one.low, one.high, one.p_adjusted,
         "declared" if one.declared else "exploratory"]
        for one in analysis.conclusion.comparisons
        if one.declared or (one.metric, one.against) == (analysis.metric, analysis.design.control.name)
    ]  # fmt: skip
    return table(["Metric", "Level", "Against", "Where", "Effect", "95% low", "95% high", "Adjusted p", "Kind"], rows)


def condition_of(contrast: Contrast) -> str:
    sides = [side for side in (contrast.where, contrast.minus_where) if side is not None]
    return " minus ".join(", ".join(f"{name} {level}" for name, level in side.items()) or "pooled" for side in sides)


def data_files(study: Study) -> dict[str, str]:
    """Every design's raw trials, and what was computed from them."""
    writers = {"": trials_csv, ".comparisons": comparisons_csv, ".rows": rows_csv}
    texts = {
        f"trials/{one.design.name}{kind}.csv": write(one) for one in study.results for kind, write in writers.items()
    }
    return {name: text for name, text in texts.items() if text}


def search_table(study: Study) -> str:
    taken = {node.id: node.measurement or Results() for node in study.nodes.values()}
    values = {node_id: one.scores | one.measurements for node_id, one in taken.items()}
    metrics = list(dict.fromkeys([study.contract.key, *(name for one in values.values() for name in one)]))
    rows = [
        [node.id, " + ".join(node.parents) or None, node.label, role_of(study, node.id), node.status,
         "yes" if node.value(study.contract.key) is not None else "no", *map(values[node.id].get, metrics)]
        for node in study.nodes.values()
    ]  # fmt: skip
    return table(["Node", "Parent", "Kind", "Role", "Status", "Valid", *metrics], rows)


def trial_table(analysis: Analysis) -> str:
    factors, metrics = [factor.name for factor in analysis.design.factors], analysis.table.metrics
    rows = [
        [*map(one.levels.get, factors), one.seed, one.source_job_id, "no" if one.problem else "yes",
         *map(one.measurements.get, metrics)]
        for one in analysis.table.trials({})
    ]  # fmt: skip
    return table([*map(str.capitalize, factors), "Seed", "Job", "Counted", *metrics], rows)


def estimate_table(study: Study, analysis: Analysis) -> str:
    """An exact difference has no p, since the test would describe rounding errors."""
    rows = [
        [arm.name, role_of(study, arm.name) or arm.role, metric, one.mean, one.sd, one.low, one.high, one.n,
         arm.tested.p if metric == analysis.metric and arm.tested and not arm.tested.exact else None]
        for arm in analysis.arms
        for metric, one in arm.estimates.items()
    ]  # fmt: skip
    factor = analysis.design.treatment.name.capitalize()
    return table([factor, "Role", "Metric", "Mean", "SD", "95% low", "95% high", "Runs", "p against baseline"], rows)


def method(analysis: Analysis) -> str:
    design = analysis.design
    return (
        f"Intervals are Student's t, over the runs that counted. Each p-value is from a {TESTS[design.test].name} "
        f"test, before correction. Corrected for the number of comparisons, it is held against {design.alpha}."
    )


def outcome(study: Study) -> str:
    """One sentence, with no number."""
    if study.best is None:
        return "No attempt gave a valid measurement."
    if study.meta.supplied:
        return "The results were supplied by the authors. ARI did not measure them."
    if is_study(study):
        verdicts = [f"{name} is {verdict}" for one in study.results for name, verdict in one.verdicts.items()]
        return f"By the design's trials, {', '.join(verdicts)}." if verdicts else "The study tested no hypothesis."
    if study.held_out:
        return _on_test_data(study, study.held_out)
    if study.confirmation is None:
        return "Each node was measured once, and no difference was confirmed by reruns."
    if study.confirmation.gain:
        where = ", on the search's own data" if study.has_data else ""
        return f"Fresh reruns confirmed that the best node beats the baseline on {study.contract.key}{where}."
    if study.confirmation.unsettled:
        return "Some reruns failed, so it is not settled whether any node beats the baseline."
    return f"Fresh reruns confirmed no gain over the baseline on {study.contract.key}, so the baseline is the result."


def _on_test_data(study: Study, test: Analysis) -> str:
    key, again = study.contract.key, f" The test data was used {study.looks} times." if study.looks > 1 else ""
    if test.gain:
        return f"The best node beats the baseline on {key}, on test data that the search never saw.{again}"
    if test.unsettled:
        return (
            f"Some trials on the test data failed, so it is not settled whether the winner beats the baseline.{again}"
        )
    if test.candidates:
        return f"The search's winner did not beat the baseline on the test data, so the baseline is the result.{again}"
    return f"The search found no gain, so the baseline is the result.{again}"
