"""Ranking texts by their words, and joining several rankings into one."""

import logging
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

H = TypeVar("H", bound=Hashable)
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")
_COMMON = (
    "a an and any are as at be by can do does for from has have how if in into is it its may must no not of on or our "
    "should so than that the their then there these this to use using was we were what when which will with you your"
)
STOP_WORDS = frozenset(_COMMON.split())


def words(text: str) -> list[str]:
    """Scripts that are written without spaces give pairs of characters."""
    found: list[str] = []
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if unspaced:
            found += [unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1))]
        elif word not in STOP_WORDS:
            found.append(word)
    return found


def _terms(text: str) -> list[str]:
    return [word.removesuffix("s") if len(word) > 3 else word for word in words(text)]


def bm25(query: str, texts: Sequence[str]) -> list[int]:
    """The positions of the texts that share a word with the query, best first."""
    corpus = [_terms(text) for text in texts]
    asked = sorted(set(_terms(query)) & {term for terms in corpus for term in terms})
    if not asked:
        return []
    import bm25s

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # importing it turns on its debug messages
    index = bm25s.BM25()
    index.index(corpus, show_progress=False)
    scores = index.get_scores(asked)
    return sorted((at for at in range(len(texts)) if scores[at] > 0), key=lambda at: -scores[at])


def fuse(rankings: Iterable[Sequence[H]]) -> list[H]:
    """Reciprocal rank fusion, which needs no common scale between the rankings."""
    scores: dict[H, float] = {}
    for ranking in rankings:
        for place, item in enumerate(dict.fromkeys(ranking)):
            scores[item] = scores.get(item, 0) + 1 / (60 + place)
    return sorted(scores, key=lambda item: -scores[item])
