"""Which earlier changes a later one replaced, as far as the text of the source shows it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher, get_close_matches
from itertools import pairwise

from ari_shared.store import node_files
from ari_shared.store.merging import MAX_BYTES
from ari_shared.store.snapshots import Entry, Snapshots, differing

Line = tuple[bytes, ...]
"""Its words and signs."""
_WORDS = re.compile(rb"\d[\w.]*|\w+|\S")


def rewritten_by_last(store: Snapshots, snapshots: Sequence[str | None]) -> list[int]:
    """Each snapshot is the one before with a change. Returns the places of those whose change the last one replaced."""
    previous, last = map(store.entries_if_kept, snapshots[-2:])
    names, found = list(differing(previous, last)), set[int]()
    history = [{name: one.get(name) for name in names} for one in map(store.entries_if_kept, snapshots[:-1])]
    for name in names:
        drops, adds = _change(store, name, previous.get(name), last.get(name))
        for place, (was, made) in enumerate(pairwise(one[name] for one in history), 1):
            dropped, added = _change(store, name, was, made)
            if _undoes(added, dropped, drops, adds) or _undoes(dropped, added, adds, drops):
                found.add(place)
    return sorted(found)


def _change(store: Snapshots, name: str, before: Entry | None, after: Entry | None) -> tuple[set[Line], set[Line]]:
    """The lines that it drops, and those that it adds."""
    if before == after:
        return set(), set()
    old, new = _lines(store, name, before), _lines(store, name, after)
    dropped, added = ({tuple(_WORDS.findall(line)) for line in lines} for lines in (old - new, new - old))
    return dropped - added, added - dropped


def _lines(store: Snapshots, name: str, entry: Entry | None) -> set[bytes]:
    if entry and not entry.link and entry.size <= MAX_BYTES and node_files.is_source(name, entry) and store.has(entry):
        return {line.strip() for line in store.object_path(entry.sha256).read_bytes().splitlines()}
    return set()


def _undoes(added: set[Line], dropped: set[Line], drops: set[Line], adds: set[Line]) -> bool:
    """A word that the earlier change added is one that the later drops. Other words of its line do not count."""
    return any(_own_words(line, dropped) & _own_words(line, adds) for line in added & drops)


def _own_words(line: Line, others: set[Line]) -> set[int]:
    """The places of those that the most similar of the other lines lacks."""
    closest = next(iter(get_close_matches(line, others, n=1)), ())
    blocks = SequenceMatcher(None, line, closest).get_matching_blocks()
    return set(range(len(line))).difference(*(range(start, start + size) for start, _, size in blocks))
