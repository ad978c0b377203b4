import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ari_paper.science.numbers import numbers_in
from ari_paper.writing.escape import balanced, declarations
from ari_paper.writing.layout import _quotable
from ari_paper.writing.naming import with_names
from ari_paper.writing.statements import literal
from ari_shared.science.declared_settings import constants_in
from tests.paper.studies import SOURCE


@pytest.mark.parametrize(
    ("markup", "latex"),
    [
        ("val_loss of R&D at 50% #1", r"val\_loss of R\&D at 50\% \#1"),
        (r"$t_i$ and \(x^2_j\) for a_b", r"$t_i$ and $x^2_j$ for a\_b"),
        (r"\begin{align} a_i &= b \\ c &= d \end{align}", r"\[\begin{aligned}a_i &= b \\ c &= d\end{aligned}\]"),
        ("it costs $5 and $6", r"it costs \$5 and \$6"),
        (r"$\input{notes}$", "??"),
        (r"\begin{center} open", r"\textbackslash{}begin\{center\} open"),
        (r"a \textbf{b} `--c_d`", r"a \textbf{b} \texttt{-{}-c\_d}"),
        ("known [@sieve1981; @invented] and not [@invented].", r"known~\cite{sieve1981} and not."),
        ("in Table `[[table.search]]`", r"in Table~\ref{tab:search}"),
        ("$$a$$\n\nwhere", "\\[a\\]\nwhere"),
        ("up to 10^7", "up to $10^{7}$"),
        ("see /home/ada/runs/a.py", "see …/a.py"),
        ("for `[[setting: 2.8 s]]`.", "for 2.8% SETTING\n{} s."),
        ("[[setting: 3e-4]]% or [[setting: 4x8]]", "$3\\times10^{-4}$% SETTING\n\\% or 4% SETTING\n×8% SETTING\n{}"),
    ],
)
def test_rendering(layout, markup, latex):
    assert layout.renderer().blocks(markup) == latex


@pytest.mark.parametrize(
    ("markup", "printed"),
    [
        ("The wall time is [[best]].", "The wall time is 0.0301 s for the selected program."),
        ("The baseline takes [[cfg1]].", "The baseline takes a wall time of 0.419 s."),
        ("A wall time of [[cfg1]] for the baseline.", "A wall time of 0.419 s for the baseline."),
        ("It is [[cfg3]].", "It is a wall time of 9.87 s (a single run) for variant B."),
        ("[[cfg1 vs cfg4, factor]]", "The selected program gives a 13.9× lower wall time than the baseline (-0.389 s"),
        ("A pass takes [[cfg1]].", "A pass takes a wall time of 0.419 s for the baseline."),
        ("The selected program beats the baseline ([[cfg4 vs cfg1]]).", "beats the baseline (-0.389 s"),
        ("The selected program wins ([[cfg4 vs cfg1]]).", "wins (against the baseline: -0.389 s"),
        ("The baseline beats the selected program ([[cfg4 vs cfg1]]).", "(the selected program minus the baseline"),
        ("So [[cfg2 vs cfg4]].", "; exploratory)."),
        ("As [[quote sieve1981: sublinear additive sieve]].", "As “sublinear additive sieve” <sieve1981>."),
    ],
)
def test_a_fact_is_printed_with_its_subject_and_direction(layout, markup, printed):
    assert layout.problems(markup) == [] and printed in layout.printed(markup)


FALSE = [
    "The optimised sieve takes [[baseline]] and the plain one [[best]].",
    "The time is [[baseline]] for our new sieve.",
    "The selected program takes [[baseline]].",
    "A run on the selected program takes [[baseline]].",
    "The optimised run takes [[baseline]].",
    "```\nprint('94.2% faster')\n```",
    "It is [[best]] faster.",
    "Thus $t_{best} = 0.0037\\,t_{base}$.",
    "Thus $t_{best} = 0.5\\,t_{base}$.",
    "Thus $t_{\\text{base}} = 2\\,t_{\\text{best}}$.",
    "Thus $t_b = t_a/2$.",
    "Thus $t_b < t_a$.",
    "Thus $t' \\approx \\frac{t}{2}$.",
    "Thus $$S = \\frac{T_A}{T_B} = 2.$$",
    "Thus $\\mathrm{cost}(\\text{new}) \\le 0.5 \\cdot \\mathrm{cost}(\\text{old})$.",
    "Thus $t_{best} = t_{base}/2 + \\epsilon$.",
    "Thus $t_{best} = 2$.",
    "Thus $u = 0.0037\\,v$.",
    "With $u$ and $v$ the wall times of the two programs, $u = v/2$.",
    "Writing $a$ for the old time and $b$ for the new time, $b \\ll a$.",
    "The speed-up $S$ is $S = 2$.",
    "It wins in every run.",
    "It was faster on most seeds.",
    "It loses in none of the reruns.",
    "It wins in all seven runs.",
    "It wins in all [[setting: 7]] runs.",
    "In each of the seven runs, its time is lower.",
    "All seven seeds improved.",
    "It won XIX of the XX runs.",
    "It is XIV times faster.",
    "It is X times faster.",
    "The gain is Ⅻ percent.",
    "It won nineteen of the twenty runs.",
    "It won two of three runs.",
    "It won [[setting: 2]] of the [[setting: 3]] runs.",
    "It is ten times faster.",
    "It is dozens of times faster.",
    "It is $2\\times$ faster.",
    "So $\\text{speedup} = 3$.",
    "It wins in all but two runs.",
    "It is [[setting: 2]] times as quick.",
    "It halves the running time.",
    "It is 94.2% faster.",
    "It is ９４% faster.",
    "It is [[setting: 3x]] faster.",
    "It takes `0.001` seconds.",
    "It needs ½ of the time.",
    "As shown [@invented].",
    "They report [[quote sieve1981: a speed-up of 30%]].",
    "| Sieve | fast |",
]


@pytest.mark.parametrize("place", ["method", "results"])
@pytest.mark.parametrize("sentence", FALSE)
def test_a_quantity_that_is_no_fact_setting_or_quotation_is_removed(layout, sentence, place):
    assert layout.sound(f"It sieves.\n\n{sentence}\n\nIt counts.", place) == "It sieves.\n\nIt counts."


@pytest.mark.parametrize(
    "sentence",
    [
        "Sieving starts at [[setting: 3]].",
        "It has two passes, and stores half of the numbers.",
        "It stays flat in every run.",
        "It marks $2i + 1$ for $i < n^{0.5}$, in $O(n^2)$ steps.",
    ],
)
def test_the_method_may_state_what_the_code_holds_and_the_results_may_not(layout, sentence):
    assert layout.problems(sentence, "method") == [] != layout.problems(sentence, "results")


@pytest.mark.parametrize(
    "sentence",
    [
        "The gain is $S = t_a/t_b$, or $S = t_{base}/t_{best}$.",
        "The step is $x_{k+1} = x_k/2$, so $x_k = x_0/2^k$ and $T(n) = 2T(n/2)$.",
        "It moves to $\\theta_{new} = \\theta_{old} - 2\\eta g$, or to $x_{new} = x_{best} + \\sigma z$.",
        "The targets are $t_+=(N_+ +1)/(N_+ +2)$ and $t_-=1/(N_- +2)$, with $w_a + w_b = 1$.",
        "With $u$ and $v$ the wall times of the two programs, the speed-up $S$ is $S = u/v$.",
        "The wall time for $n$ numbers grows with $m$, where $m = n/2$.",
        "We ask whether it wins in every run.",
        "A move is kept if $t_b < t_a$.",
        "Each program is timed in all seven runs, and lower is better.",
        "Of the seven runs we take the mean.",
        "It bounds type II errors in phases II and III with NSGA-II, as MIMIC III does with CV folds and a CI.",
        "An LLM, CLIP, XXL models and VI are used.",
    ],
)
def test_a_definition_a_count_of_the_design_and_a_name_are_no_results(layout, sentence):
    assert layout.problems(sentence, "method") == []


def test_an_excerpt_of_the_measured_code_is_printed_as_it_stands(layout):
    code = "LIMIT = 5_000_000\n...\n" + SOURCE.splitlines()[-1]
    assert layout.sound(f"It is:\n\n```python\n{code}\n```", "results") == f"It is:\n\n```python\n{code}\n```"


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("seconds", "time"),
        ("cpu_seconds", "cpu time"),
        ("latency_ms", "latency"),
        ("ops_per_s", "ops per s"),
        ("seconds_per_call", "time per call"),
        ("latency_ms_p99", "latency p99"),
    ],
)
def test_a_metric_that_is_named_after_its_unit_gets_a_noun(layout, key, name):
    assert with_names(layout.context.model_copy(update={"other_metrics": [key]}), "en").called(key) == name


def test_a_symbol_keeps_the_meaning_that_another_section_gave_it(layout, monkeypatch):
    assert layout.problems("Thus $u = v/2$.", "method") == []
    monkeypatch.setitem(layout.manuscript.sections, "introduction", "Let $v$ be the wall time, and $u$ the new time.")
    assert "relates measured things" in layout.problems("Thus $u = v/2$.", "method")[0]


def test_the_runs_own_names_give_way_to_readable_ones(layout):
    assert layout.sound("cfg4 has a low `wall_time`, unlike the cfg1.", "results") == (
        "The selected program has a low wall time, unlike the baseline."
    )


PIECES = [*"\\{}$%#&_^~`*[]()@\n -1a", "[[best]]", "\\input", "\\end{document}", "$$", "\\[", "\\]", "⟦0⟧", "&#37;"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_markup_gives_unbalanced_or_foreign_latex(layout, markup):
    latex = re.sub(r"(?s)\\begin\{verbatim\}.*?\\end\{verbatim\}", "", layout.renderer().blocks(markup))
    assert balanced(latex)
    assert "\\input" not in latex and "\\end{document}" not in latex
    comments = re.findall(r"%.*", re.sub(r"\\.", "", latex))
    assert all(re.fullmatch(r"%( CLAIM:C1:NC1| SETTING)?", comment) for comment in comments)


def test_quoted_words_stay_text(layout):
    quoted = literal("[[best]] [@co2] $x$ *y* [z]")
    assert layout.renderer().inline(quoted) == r"[[best]] [@co2] \$x\$ *y* [z]"


@pytest.mark.parametrize(
    ("text", "unsupported"),
    [
        ("It is 94.2% faster.", ["94.2%"]),
        ("Primes below [[setting: 5,000,000]], with cfg2 and SHA-256.", []),
        ("It is 2x faster, and takes 3 s.", ["2x", "3 s"]),
        ("A wall time of 2 was seen.", ["2"]),
        ("The 95% interval of [[best]] and $O(n^2)$.", []),
        ("On 10^6 samples at lr=1e-3.", ["10^6", "1e-3"]),
        ("It is a hundred times faster.", ["hundred", "hundred times"]),
        ("It stops after [[setting: 3 s]], or at [[setting: 50%]].", []),
        ("It stops after [[setting: 4.5 s]].", ["4.5 s"]),
        ("It is [[setting: 3x]] faster, with a wall time of [[setting: 2]].", ["3x", "2"]),
        ("速度は3.5倍になった。", ["3.5倍"]),
    ],
)
def test_typed_results_are_found_and_settings_are_not(layout, text, unsupported):
    assert layout.settings.unsupported(text) == unsupported


def test_only_the_offending_sentence_is_dropped(layout):
    text = "It skips evens, e.g. these. It gains 94.2%. It is exact."
    assert layout.settings.without_unsupported(text) == "It skips evens, e.g. these. It is exact."
    steps = "1. It gains 94.2%.\n2. It gains 94.2%. It sieves.\n3. It counts."
    assert layout.settings.without_unsupported(steps) == "2. It sieves.\n3. It counts."


def test_a_constant_too_large_for_a_float_is_passed_over():
    assert sorted(constants_in("9999 ** 99 + (1 << 4) + 1e999")) == [1, 4, 16, 99, 9999]


def test_both_ends_of_a_range_are_settings():
    assert list(numbers_in({"k": "odd 1..31"})) == [1, 31]


def test_characters_without_a_font_are_declared():
    assert declarations("é₂図", "ja") == [r"\DeclareUnicodeCharacter{2082}{\textsubscript{2}}"]
    assert declarations("図", "en") == [r"\DeclareUnicodeCharacter{56F3}{?}"]


def test_an_error_is_printed_without_even_the_goals_numbers(layout):
    assert not re.search(r"\d", layout.statements.message("the check `limit == 5,000,000` fails: count = 7"))


def test_an_excerpt_of_a_patch_cannot_pass_what_it_removed_off_as_the_new_code():
    patch = "@@ -1,2 +1,2 @@\n def f():\n-    return slow()\n+    return fast()\n"
    quotable = set(_quotable("changes.patch", patch))
    assert {"def f():", "-return slow()", "+return fast()", "return fast()"} <= quotable
    assert quotable.isdisjoint({"return slow()", "+return slow()", "-return fast()"})
