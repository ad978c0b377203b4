import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ari_orchestrator.search.expansion import MERGED, REWORKED
from ari_paper.science.data import write_science_data
from ari_paper.science.results import Results
from ari_paper.science.rounding import digits_for, rounded
from ari_paper.writing.statements import Statements
from ari_shared.base.errors import AriError
from ari_shared.contracts.designs import Hypothesis, Prediction
from ari_shared.contracts.nodes import Merge, Node
from ari_shared.store.study import Study
from tests.paper.designs import concluded, factor
from tests.paper.studies import invented_run, laid_out, on_disk
from tests.support.trees import write_nodes


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.041349, "0.0413"), (12500.4, "12,500"), (3.2e-9, "3.20e-9"), (-2.5, "-2.50"), (9.996, "10.0"), (0, "0")],
)
def test_rounding(value, text):
    assert rounded(value) == text


@given(st.floats(allow_nan=False, allow_infinity=False), st.integers(2, 7))
def test_a_printed_value_is_true_to_its_last_digit(value, digits):
    printed = Decimal(rounded(value, digits).replace(",", ""))
    assert abs(printed - Decimal(repr(value))) <= Decimal(5).scaleb(printed.as_tuple().exponent - 1)


def test_close_values_print_differently():
    digits = digits_for([0.9991, 0.9996])
    assert rounded(0.9991, digits) != rounded(0.9996, digits)


def test_science_data_ranks_by_the_metrics_direction_and_compares_confirmed_means(tmp_path):
    run = invented_run(on_disk(tmp_path))
    write_science_data(run)
    data = json.loads(run.file("science_data.json").read_text())
    assert [(one["config_id"], one["rank"]) for one in data["configurations"]] == [
        ("cfg1", 3), ("cfg2", 2), ("cfg3", 4), ("cfg4", 1),
    ]  # fmt: skip
    assert data["per_key_summary"]["wall_time"] == {"best_value": 0.0287, "min": 0.0287, "max": 9.8714, "n": 4}
    gain = data["numeric_assertions"][1]
    assert (gain["id"], gain["formula"]) == ("NC2", "relative_reduction_percent")
    assert gain["operands"]["baseline"] == {"node_id": "n1", "metric_path": "confirmed.wall_time.mean"}
    assert gain["value"] == pytest.approx(100 * (0.4188 - 0.0301) / 0.4188)
    assert [one["node_id"] for one in data["experiment_context"]["failures"]] == ["n9"]
    assert "bytearray" in data["experiment_context"]["_best_node_source_code"]["primes.py"]


@pytest.mark.parametrize("outcome", ["no_gain", "unconfirmed", "single"])
def test_without_a_confirmed_gain_there_is_no_gain_to_print(tmp_path, outcome):
    context = write_science_data(invented_run(on_disk(tmp_path), outcome=outcome))
    assert context.outcome == outcome
    assert {fact.assertion.formula for fact in context.facts} == {"identity"}


def test_with_no_measurement_there_is_no_paper(tmp_path):
    run = invented_run(on_disk(tmp_path), outcome="unconfirmed")
    write_nodes(run, [Node(id="n", status="failed", error_log="gcc not found")])
    with pytest.raises(AriError, match=r"no node measured wall_time.*gcc not found"):
        write_science_data(run)
    assert not run.file("science_data.json").exists()


def test_a_reworked_merge_is_described_by_its_engineer_and_not_by_the_changes_that_it_began_with(tmp_path):
    run = invented_run(on_disk(tmp_path), outcome="unconfirmed")
    nodes = list(Study(run).nodes.values())
    for id, conflicts, summary in (("m1", [], MERGED + "Odd only"), ("m2", ["a.py"], REWORKED + "Sieve: no slices")):
        merge = Merge(base="n1", snapshot="s", command="", conflicts=conflicts)
        nodes.append(
            nodes[3].model_copy(update={"id": id, "parents": ["n2", "n3"], "merge": merge, "summary": summary})
        )
    write_nodes(run, nodes)
    layout = laid_out(run)
    joined, reworked = map(layout.statements.describe, layout.context.configurations[-2:])
    assert layout.statements.name("cfg3") in joined and reworked == "Sieve: no slices"


def test_a_trade_off_is_told_once_and_not_if_the_writer_gave_its_cost(layout):
    def measure(cell, noise):
        is_new = cell["program"] == "new"
        return {"measurements": {"error": noise * (2 - is_new), "seconds": noise * (1 + is_new)}}

    wins = Prediction(metric="error", factor="program", level="new", against="old", expects="lower")
    fields = {"purpose": "confirmation", "metrics": ["error", "seconds"]}
    fields["hypotheses"] = [Hypothesis(id="new", predictions=[wins])]
    both = [concluded(one, measure, factor("program", "old", "new"), split=one, **fields) for one in ("search", "test")]
    context = layout.context.model_copy(update={"better": {"error": -1, "seconds": -1}})
    results = Results(context, both, None)
    statements = Statements(results, "en", layout.settings, [], layout.study)
    [(_, (_, cost))] = statements.must_report
    assert cost.analysis.design.split == "test" and statements.untold([]) and not statements.untold([cost])


def test_the_winners_changes_and_its_controls_are_shown_however_low_they_rank_alone(tmp_path):
    context = laid_out(invented_run(on_disk(tmp_path))).context
    named = {context.baseline, context.best, *(one.id for one in context.confirmed)}
    plain = context.configurations[0].model_copy(update={"estimates": {}})
    spare = [plain.model_copy(update={"id": f"cfg{at}", "rank": at}) for at in range(50, 54)]
    context.configurations += spare
    next(one for one in context.configurations if one.id == context.best).holds = [spare[-1].id]
    spare[-2].only_in_selection = True
    assert context.shown(len(named) + 2)[-2:] == spare[-2:]


def test_the_winners_line_and_the_finalists_are_shown_however_many_they_are(tmp_path):
    context = laid_out(invented_run(on_disk(tmp_path))).context
    named = {context.baseline, *context.lineage, *(one.id for one in context.confirmed)}
    plain = context.configurations[0].model_copy(update={"estimates": {}, "was_rerun": False})
    spare = [plain.model_copy(update={"id": f"cfg{at}", "rank": at}) for at in range(50, 80)]
    context.configurations += spare
    context.lineage += [one.id for one in spare[5:-1]]
    spare[-1].was_rerun = True  # a finalist whose reruns failed
    shown = {one.id for one in context.shown(20)}
    assert shown >= named | {one.id for one in spare[5:]} and shown.isdisjoint(one.id for one in spare[:5])
    spare[-1].parent, spare[-1].holds = spare[0].id, [spare[1].id]
    assert {one.id for one in context.mentioned(20)} == shown | {spare[0].id, spare[1].id}
