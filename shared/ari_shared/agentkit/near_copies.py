"""A text that is a near copy of a known one is shown as what differs, which a cut in its middle would hide."""

import difflib
from collections.abc import Mapping
from heapq import nsmallest

SHORT_CHARS = 200
"""A shorter text is easier to read again than to look up."""
MOST_COMPARED = 30


def section(name: str, text: str, known: Mapping[str, str]) -> str:
    """The text under its name, in its shortest form. `known` has other texts, by what the reader calls them."""
    whole = f"--- {name} ---\n{text.rstrip()}"
    if len(text) < SHORT_CHARS or not known:
        return whole
    alike = nsmallest(MOST_COMPARED, known, key=lambda one: (known[one] != text, abs(len(known[one]) - len(text))))
    lines = text.splitlines()
    distances = {one: _distance(known[one].splitlines(), lines) for one in alike}
    nearest = min(distances, key=distances.__getitem__)
    if known[nearest] == text:
        return f"--- {name} is a copy of {nearest} ---"
    if distances[nearest] >= len(text):
        return whole
    hunks = list(difflib.unified_diff(known[nearest].splitlines(), lines, n=5, lineterm=""))[2:]
    diff = "\n".join(hunks) or "(only its line ends differ)"
    return min(whole, f"--- {name}, against {nearest} ---\n{diff}", key=len)


def _distance(old: list[str], new: list[str]) -> int:
    """The characters of the lines that only one has. Their diff is no shorter, and far slower to find."""
    shared = set(old).intersection(new)
    return sum(len(line) for line in old + new if line not in shared)
