from ari_paper.science.rounding import digits_to_rank, rounded
from ari_shared.text import without_latex_comments


def test_a_distant_baseline_does_not_hide_a_close_finish():
    values = [2.16667, 2.6307, 2.6359789, 2.6359831, 2.63598310001]
    assert rounded(max(values), digits_to_rank(values, True)) == "2.635983"
    assert digits_to_rank(values, False) == 3


def test_a_reviewer_reads_a_listing_with_its_percent_signs():
    listing = "\\begin{verbatim}\ni % 5\n\\end{verbatim}"
    assert without_latex_comments(f"7\\% less% was 9\n{listing}") == f"7\\% less{listing}"
