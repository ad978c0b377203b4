"""Three-way merges of texts and snapshots."""

import random

import pytest

from ari_shared.store.merging import merge_snapshots, merge_texts
from ari_shared.store.rewriting import rewritten_by_last
from ari_shared.store.snapshots import Snapshots


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (b"a\nb\nc\n", b"A\nb\nc\n", b"a\nB\nc\n", b"A\nB\nc\n"),
        (b"a\nb\nc", b"a\nB\nB2\nc", b"a\nb\nC", b"a\nB\nB2\nC"),
        (b"a\r\nb\r\nc\r\n", b"a\r\nc\r\n", b"a\r\nb\r\nC\r\n", b"a\r\nC\r\n"),
        (b"a\nb\nc\n", b"new\na\nb\n", b"A\nb\nc\n", b"new\nA\nb\n"),
        (b"f(x=1, y=2)\n", b"f(x=3, y=2)\n", b"f(x=1, y=4)\n", b"f(x=3, y=4)\n"),
        (b"\xe9\n<<<<<<< a\nb\n", b"\xe9\n<<<<<<< a\nB\n", b"\xe8\n\n<<<<<<< a\nb\n", b"\xe8\n\n<<<<<<< a\nB\n"),
        (b"x = 1.5\n", b"x = 2.5\n", b"x = 1.7\n", None),
        (b"a\n", b"a\nb\n", b"a\nc\n", None),
        (b"a\nb\nc\n", b"a\nc\n", b"a\nB\nc\n", None),
    ],
)
def test_edits_conflict_only_where_they_overlap(base, ours, theirs, merged):
    for one, other in ((ours, theirs), (theirs, ours)):
        text, clashes = merge_texts(base, one, other)
        assert (text, bool(clashes)) == ((merged, False) if merged else (one, True))


def test_a_clash_costs_only_its_own_lines():
    base = b"x = 1\n\n\ndef f():\n    pass\n"
    text, clashes = merge_texts(base, base.replace(b"1", b"2"), base.replace(b"1", b"3") + b"f()\n")
    assert (text, clashes) == (base.replace(b"1", b"2") + b"f()\n", [(b"x = 1\n", b"x = 2\n", b"x = 3\n")])


@pytest.mark.parametrize("between", [b"\n", b", "])
def test_flipped_entries_among_like_ones_keep_their_places(between):
    def text(on):
        return between.join(b"1" if place in on else b"0" for place in range(12))

    dice = random.Random(1)
    for _ in range(200):
        places = dice.sample(range(12), 12)
        base, ours, theirs = (set(places[start : start + dice.randrange(5)]) for start in (0, 4, 8))
        assert merge_texts(text(base), text(base | ours), text(base | theirs))[0] == text(base | ours | theirs)
        assert merge_texts(text(base | ours), text(base | ours | theirs), text(base))[0] == text(base | theirs)


def test_files_are_added_and_deleted_and_those_in_conflict_stay_ours(tmp_path):
    store = Snapshots(tmp_path)
    base = {"gone": b"1", "edited": b"1", "binary": b"\0a\nb\n"}
    ours = {"gone": b"1", "edited": b"2", "binary": b"\0A\nb\n", "mine": b"1"}
    theirs = {"binary": b"\0a\nB\n", "new": b"1"}
    merged, conflicts = merge_snapshots(store, *(store.put(None, one) for one in (base, ours, theirs)))
    assert conflicts == ["binary", "edited"]
    assert merged == store.put(None, {"edited": b"2", "binary": b"\0A\nb\n", "mine": b"1", "new": b"1"})
    assert merge_snapshots(store, None, store.put(None, {"a": b""}), store.put(None, {"a/b": b""}))[1] == ["a/b"]


@pytest.mark.parametrize(
    ("last", "replaced"),
    [
        (b"f(x=5, y=2)\nfit()\ncache()\n", [1]),
        (b"f(x=1, y=2)\nfit()\ncache()\n", [1]),
        (b"f(x=3, y=2)\nfit()\n", [2]),
        (b"f(x=3, y=2)\ncheck()\nfit()\ncache()\n", [3]),
        (b"other()\n", [1, 2]),
        (b"f(x=3, y=4)\nfit()\ncache()\n", []),
        (b"f(x = 3, y = 2, z = 1)\nfit()\ncache(all)\n", []),
        (b"f(x=3, y=2)\nfit()\nif big:\n    cache()\nmore()\n", []),
    ],
)
def test_a_change_replaces_those_whose_words_it_rewrites_or_takes_back(tmp_path, last, replaced):
    store = Snapshots(tmp_path)
    texts = [
        b"f(x=1, y=2)\ncheck()\nfit()\n",
        b"f(x=3, y=2)\ncheck()\nfit()\n",
        b"f(x=3, y=2)\ncheck()\nfit()\ncache()\n",
        b"f(x=3, y=2)\nfit()\ncache()\n",
        last,
    ]
    assert rewritten_by_last(store, [store.put(None, {"run.py": text}) for text in texts]) == replaced
