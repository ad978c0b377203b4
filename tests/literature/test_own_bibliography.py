"""What BibTeX accepts is accepted whole."""

from ari_agent.literature.own_files import read_bibtex
from ari_agent.literature.references import Shelf

BIBLIOGRAPHY = r"""
@string{acm = "ACM"}
@Article{macro, title={Costs of \textsf{malloc} \& \emph{free} in {C} with \mylib{arenas}},
  journal=acm # " Queue", month=Sept}
@ inproceedings {part, title = "Caching at 100% load", crossref = {whole}, note={a}, note={b},}
@misc{broken, title={Never closed
@proceedings{whole, title={Proceedings}, booktitle={Systems}, year=2019}
@book{old, author={M{\"u}ller, J.}, title={Handbook of memory allocation}, year=1998}
@book{new, author={Sato, K.}, title={Handbook of memory allocation}, year=1999}
@book{again, author={J. Müller}, title={Handbook of Memory Allocation}, year=1998}
"""


def test_every_entry_keeps_its_words_and_namesakes_stay_apart():
    papers, skipped = read_bibtex(BIBLIOGRAPHY)
    assert skipped == ["broken"]
    assert {key: (paper.title, paper.venue, paper.year) for key, paper in Shelf(papers).papers.items()} == {
        "macro": ("Costs of malloc & free in C with arenas", "ACM Queue", None),
        "part": ("Caching at 100% load", "Systems", 2019),
        "whole": ("Proceedings", "Systems", 2019),
        "old": ("Handbook of memory allocation", "", 1998),
        "new": ("Handbook of memory allocation", "", 1999),
    }


def test_authors_that_bibtex_would_run_together_are_refused():
    authors = [
        "King, Jr., M. and {Smith; Sons} and Steele, Guy L., Jr.",
        "A. Smith, B. Jones, C. White",
        "Smith, A.; Jones, B.",
        "A, B., C, D.",
    ]
    papers, skipped = read_bibtex(
        "".join(f"@book{{k{at}, title={{T}}, author={{{one}}}}}\n" for at, one in enumerate(authors))
    )
    assert [paper.authors for paper in papers] == [["M. King", "Smith; Sons", "Guy L. Steele"]]
    assert skipped == [f"k{at} (join its authors with `and`)" for at in (1, 2, 3)]
