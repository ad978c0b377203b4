"""What a paper keeps and prints once reviews have added experiments."""

from types import SimpleNamespace

import pytest

from ari_paper.science.results import Results
from ari_paper.writing.manuscript import Manuscript, identities
from ari_paper.writing.markup import Renderer
from ari_paper.writing.statements import Statements
from ari_paper.writing.tables import Tables, TableSpec
from ari_paper.writing.telling import Teller, plain
from tests.paper.designs import concluded, factor


def figures(*whats):
    return [SimpleNamespace(id=f"fig_{at}", name=name, kind="plot") for at, name in enumerate(whats, 1)]


def test_references_follow_their_figures_when_these_are_drawn_again():
    text = "[[fig_1]] [[fig_2]] [[fig_3]] [[fig_4]]"
    earlier = Manuscript(figures=identities(figures("means", "", "", "curve")), sections={"results": text})
    moved = earlier.passages_for(figures("added", "means", "", ""))
    assert moved["results"] == "[[fig_2]] [[fig_3]] [[fig_4]] [[fig_gone]]"


def follow_up(layout, noisy=True):
    def measure(cell, noise):
        return {"measurements": {"wall_time": {"patched": 1, "original": 5}[cell["program"]] * (noise if noisy else 1)}}

    fields = {"purpose": "review", "confirmatory": False, "metrics": ["wall_time"], "test": "paired_log_t"}
    analysis = concluded("review1_sizes", measure, factor("program", "patched", "original"), **fields)
    return Renderer(Teller(Results(layout.context, [analysis], None), "en"))


def table(renderer, *show):
    spec = TableSpec(name="t", experiment="review1_sizes", metrics=["wall_time"], show=list(show), rows=[])
    return Tables(renderer, column=90, page=90).declared(spec).text()


def test_a_follow_up_gives_the_tested_ratio_and_no_gain_over_the_winner(layout):
    text = table(follow_up(layout), "mean_ci", "ratio", "difference")
    assert "Gain factor" not in text and 4.5 < float(text.split("| ")[-1].split()[0]) < 5.5


def test_a_caption_explains_a_missing_spread_only_where_every_column_has_one(layout):
    renderer = follow_up(layout, noisy=False)
    shows = (["mean_ci"], ["mean"], ["ratio"], ["mean_ci", "ratio"], ["runs"])
    assert ["without a spread" in table(renderer, *show) for show in shows] == [True, False, False, False, False]


def test_a_factor_of_the_means_is_told_from_the_paired_ratio(layout):
    plainly, as_factor = (follow_up(layout).inline(f"[[original vs patched{form}]]") for form in ("", ", factor"))
    assert "by their means; paired ratio" in as_factor and "(ratio" in plainly


def mixed(layout):
    def measure(cell, noise):
        return {"measurements": {"wall_time": {"patched": 1, "original": 5}[cell["program"]] * noise, "faults": 0}}

    fields = {"purpose": "review", "metrics": ["wall_time", "faults"], "times": ["wall_time"], "test": "paired_log_t"}
    factors = factor("program", "patched", "original"), factor("size", "small", "large")
    analysis = concluded("review1_sizes", measure, *factors, confirmatory=False, **fields)
    return Renderer(Teller(Results(layout.context, [analysis], None), "en"))


def test_a_count_that_never_varies_says_so_and_is_no_average(layout):
    for form in ("", ", max"):
        text = plain(mixed(layout).inline(f"We saw [[patched, faults{form}]]."))
        assert " 0 in every run for patched in a follow-up experiment." in text
    text = plain(mixed(layout).inline("So [[original vs patched]]."))
    assert text.endswith("; exploratory follow-up).") and text.count("follow-up") == 1


@pytest.mark.parametrize("has_test_data", [False, True])
@pytest.mark.parametrize(
    "sentence",
    [
        "On the development data, [[original vs patched]].",
        "On the development data it is slow ([[original vs patched]]).",
        "In a follow-up experiment it is slow ([[original vs patched]]).",
        "In a follow-up on the development data, [[original vs patched, factor]].",
        "On the test data, [[original vs patched, size=small, minus size=large]].",
        "So [[original vs patched, size=small]], and [[original vs patched, size=large]].",
        "So [[original vs patched, faults]].",
    ],
)
def test_a_sentence_says_once_that_it_is_about_a_follow_up(layout, sentence, has_test_data):
    renderer = mixed(layout)
    renderer.teller.results.has_test_data = has_test_data
    text = plain(renderer.inline(sentence))
    assert text.count("follow-up") == 1 and text.count("exploratory") == text.count("CI")


@pytest.mark.parametrize("fact", ["patched, failed", "patched, n", "original vs patched, faults"])
def test_what_holds_in_all_conditions_together_is_no_average(layout, fact):
    text = plain(mixed(layout).inline(f"We saw [[{fact}]]."))
    assert "??" not in text and "average" not in text


def test_a_time_beside_a_count_keeps_both_and_its_ratio_has_no_unit(layout):
    spec = TableSpec(
        name="t", experiment="review1_sizes", metrics=["wall_time", "faults"], show=["difference"], rows=[]
    )
    head = Tables(mixed(layout), column=200, page=200).declared(spec).head
    assert head[1:] == [r"Wall time, Ratio [95\% CI]", r"Faults, Difference [95\% CI]"]


def test_a_narrow_table_gives_up_the_means_intervals_before_its_columns(layout):
    show = ["mean_ci", "difference", "p"]
    spec = TableSpec(name="t", experiment="review1_sizes", metrics=["wall_time"], show=show, rows=["size"])
    wide, narrow, tiny = (Tables(mixed(layout), column=page, page=page).declared(spec) for page in (90, 50, 20))
    assert (wide.head[2], narrow.head[2], len(narrow.rows)) == (r"Mean [95\% CI]", "Mean", 4)
    assert all(row[-1] != "--" for row in tiny.rows)


def test_the_limitations_name_a_follow_up_that_lost_seeds(layout):
    results = follow_up(layout).teller.results
    results.analyses[0].design.seeds_wanted = 10
    said = Statements(results, "en", layout.settings, [], layout.study).say("limitations")
    assert "(sizes) ran on fewer seeds than planned" in said
