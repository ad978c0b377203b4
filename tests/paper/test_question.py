"""The paper of a designed study, and the gate on its tables."""

import re
from types import SimpleNamespace

import pytest

from ari_evaluator.gate.check import check_paper
from ari_evaluator.gate.evidence import Evidence
from ari_evaluator.review.record import Record
from ari_paper.write import write_files
from ari_paper.writing.manuscript import PaperPlan
from ari_paper.writing.naming import Name, with_names
from ari_paper.writing.sections import Writer
from ari_paper.writing.tables import TableSpec
from ari_paper.writing.telling import plain
from ari_shared.agentkit.grounds import Grounds
from ari_shared.base.errors import BadInput
from tests.paper.question import NAMES, question_run
from tests.paper.studies import laid_out, on_disk
from tests.support.gate import STRICT

GRID = TableSpec(
    name="grid", experiment="study", metrics=["log_loss"], show=["mean_sd"], rows=["dataset", "model"], columns="method"
)
BY_SIZE = GRID.model_copy(update={"name": "sizes", "show": ["difference"], "rows": ["model"], "columns": "size"})
RESULTS = """\
**Calibration repairs naive Bayes.** Without it, the log-loss is [[none, model=nb, ci]],
and [[platt vs none, model=nb, percent]].
The same step harms the random forest ([[platt vs none, model=rf]]). [[H1]]. [[table.grid]] has the means.

With 25% of the pool, [[isotonic vs platt, size=25%]]. Indeed, [[isotonic vs platt, size=25%, minus size=100%]].
On wine, Platt scaling reaches an accuracy of [[platt, accuracy, wine]], and [[nb vs rf, none, factor]]."""


def written(folder, **manuscript):
    run = question_run(on_disk(folder))
    plan = PaperPlan(tables=[GRID, BY_SIZE])
    layout = laid_out(run, given_names=NAMES, plan=plan, sections={"results": RESULTS}, **manuscript)
    write_files(run, layout)
    return layout, run.file("full_paper.tex").read_text(), Evidence.of_run(run)


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    return written(tmp_path_factory.mktemp("question"))


def findings(tex, evidence):
    report = check_paper(tex, evidence, STRICT)
    return [one.describe() for one in report.errors + report.warnings]


def test_it_answers_the_question_and_the_gate_recomputes_every_number(paper):
    layout, tex, evidence = paper
    assert layout.problems(RESULTS) == [] and findings(tex, evidence) == []
    text = plain(tex)
    said = [
        *(
            "H1 is supported",
            "H2 is supported",
            "H3 is refuted",
            "H4 is inconclusive",
            "most room left for a predicted",
        ),
        "Platt scaling gives a lower log-loss than no calibration in 4 of 8 conditions and a higher one in 4",
        "1 of the trials failed for isotonic regression for the random forest on wine with 25% of the pool: ValueError",
        "is higher with 25% of the pool than with the whole pool",
        "; exploratory",
    ]
    assert [words for words in said if words not in text] == []
    assert not re.search(
        r"log\\_loss|cfg\d|\[…\]|search|selected|baseline|one task", text.partition("maketitle")[2].split("How This")[0]
    )


@pytest.mark.parametrize("language", ["ja", "zh"])
def test_in_other_languages(tmp_path, language):
    assert findings(*written(tmp_path, language=language)[1:]) == []


def test_an_average_over_opposite_signs_says_so(paper):
    assert "the sign differs between conditions" in paper[0].printed("[[platt vs none]]")


@pytest.mark.parametrize(
    ("sentence", "problem"),
    [
        ("H3 is supported.", "verdict is typed in"),
        ("The data do not support H1.", "verdict is typed in"),
        ("Its accuracy is [[platt]].", "its clause speaks of accuracy"),
        ("Isotonic regression reaches [[platt]].", "no other words may stand for its subject"),
        ("It helps on three datasets.", "'three' is typed in"),
        ("It helps on all two datasets.", "counts outcomes"),
        ("It wins in all 5 seeds.", "counts outcomes"),
        ("It pays off on every dataset.", "counts outcomes"),
        ("It is never worse.", "counts outcomes"),
        ("It does not pay off on every dataset: [[platt vs none, count]].", ""),
        ("It is 25% lower.", "'25%' is typed in"),
        ("It is [[setting: 25%]] lower.", "reads as a result"),
        ("So [[platt vs none, dataset=iris]].", "has no dataset=iris"),
        ("We test four hypotheses, compare two blends, and use a blend of two smooth fits.", ""),
        ("We stated three hypotheses.", "'three' is typed in"),
        ("Pruning removes an average of seven layers.", "is typed in"),
        ("Both of the two models and all three calibrators use 5 seeds.", ""),
    ],
)
def test_what_a_writer_may_say(paper, sentence, problem):
    found = "".join(paper[0].problems(sentence))
    assert problem in found and bool(found) == bool(problem)


def test_a_size_that_every_trial_recorded_is_a_setting_and_a_count_that_varies_is_not(tmp_path):
    run, said = question_run(on_disk(tmp_path)), "We fit on [[setting: 42]] or [[setting: 134]] examples."
    layout = laid_out(run, given_names=NAMES, sections={"setup": said})
    assert "n_fit: 134 at digits, 42 at wine" in Grounds(layout.study).text("", 100_000)
    assert layout.problems(said, "setup") == [] and layout.problems(said.replace("42", "71"), "setup")
    write_files(run, layout)
    assert findings(run.file("full_paper.tex").read_text(), Evidence.of_run(run)) == []


def test_the_auditor_is_shown_each_condition_of_the_metrics_that_the_paper_quotes(paper):
    record = Record(paper[2].study)
    assert "accuracy, by condition" in record.text(100_000)
    short = record.text(6000)
    assert "log_loss, by condition" in short and "accuracy, by" not in short and "More was measured" in short


def test_a_long_table_goes_back_to_the_writer(paper, monkeypatch):
    monkeypatch.setattr("ari_paper.writing.sections.LONG_TABLE", 20)
    every_cell = GRID.model_copy(update={"rows": ["dataset", "model", "size", "method"], "columns": ""})
    [problem] = Writer._problems_of(SimpleNamespace(_layout=paper[0]), PaperPlan(tables=[GRID, every_cell]))
    assert "would run to 24 rows" in problem


@pytest.mark.parametrize(
    ("language", "words"), [("en", "Against the prediction"), ("ja", "予測に反して"), ("zh", "与预测相反")]
)
def test_an_inconclusive_verdict_gives_what_points_against_it(tmp_path, language, words):
    statements = laid_out(question_run(on_disk(tmp_path)), language=language).statements
    analysis, refuted = statements.hypotheses[2]
    analysis.conclusion.answers[2].verdict = "inconclusive"
    said = statements.verdict(analysis, refuted)
    assert words in said and "model=rf" in said and "missed" not in said


def test_a_value_under_another_conditions_name_prints_its_own(paper):
    assert "on digits" in paper[0].printed("On wine, the log-loss is [[platt, digits]].")


def test_a_condition_goes_unsaid_only_where_the_sentence_states_it_as_one(paper):
    assert "on wine" in paper[0].printed("Wine is the smallest, and the log-loss is [[platt, wine]].")
    assert paper[0].printed("On wine, the log-loss is [[platt, wine]].").lower().count("wine") == 1


def test_only_the_primary_metric_goes_unsaid_in_brackets(paper):
    assert "in log-loss" not in paper[0].printed("It lowers the log-loss ([[platt vs none]]).")
    assert "in accuracy" in paper[0].printed("Its accuracy holds, and it is worse ([[isotonic vs none, accuracy]]).")


def test_a_name_may_hold_an_en_dash(paper):
    named = with_names(paper[0].context, "en", [Name(key="method=platt", name="Platt–Lin scaling")])
    assert named.called("platt") == "Platt-Lin scaling"


def test_a_table_too_wide_goes_down_the_page_and_an_unknown_factor_is_refused(paper):
    tables = paper[0].tables()
    wide = tables.declared(GRID.model_copy(update={"metrics": ["log_loss", "accuracy"]}))
    assert (wide.head[0], len(wide.rows), len(wide.head)) == ("Metric", 8, 6)
    with pytest.raises(BadInput, match="colour is no metric or free factor"):
        tables.declared(GRID.model_copy(update={"rows": ["colour"]}))


def swapped(text, first, second):
    assert first in text and second in text
    return text.replace(first, "\0", 1).replace(second, first, 1).replace("\0", second)


def test_the_gate_holds_a_cell_to_its_row_and_column(paper):
    _, tex, evidence = paper
    assert findings(tex.replace("No calibration & Platt scaling", "Uncalibrated & Sigmoid"), evidence) == []
    row = re.search(r"(?s)Wine & Naive Bayes &(.*?)&(.*?)&", tex)
    for spoiled in (
        swapped(tex, row[1], row[2]),
        tex.replace("No calibration & Platt scaling", "Platt scaling & No calibration"),
        swapped(tex, "Wine & Naive Bayes", "Wine & Random forest"),
    ):
        found = findings(spoiled, evidence)
        assert found and all("stands under or beside" in one for one in found)
