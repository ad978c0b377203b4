"""The versions that a run's goal and environment state. In prose they are names, and no quantities."""

import re
from collections.abc import Iterator

from ari_paper.science.context import Context
from ari_shared.prose.units import NONE, unit_at

_IN_THE_GOAL = re.compile(r"(?:([A-Za-z][\w+-]*)`?(?: |==))?v?(?<![\d.])(\d+(?:\.\d+){2,})")
_IN_PROSE = re.compile(r"(?:\b(?P<name>[A-Za-z][\w+-]*)`? )?(?<![\w.])v?(?P<version>\d+(?:\.\d+)+)(?!\.?\w)")


class Versions:
    """One with three parts can be nothing else. `3.11` could, so it counts only after its program's name."""

    def __init__(self, context: Context) -> None:
        stated = [*_IN_THE_GOAL.findall(context.goal), *(one.partition(" ")[::2] for one in context.packages)]
        for hardware in context.hardware:
            stated += _IN_THE_GOAL.findall(hardware.os)
            stated += [(name, one) for name, text in hardware.compilers.items() for one in re.findall(r"[\d.]+", text)]
        self._whole = {version for _, version in stated if version.count(".") > 1}
        self._named = {(_bare(name), ".".join(version.split(".")[:2])) for name, version in stated if name}

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for found in _IN_PROSE.finditer(text):
            is_quantity = unit_at(text, found.end())[0] != NONE or text.startswith(" times", found.end())
            if found["version"] in self._whole:
                yield found.span("version")
            elif (_bare(found["name"] or ""), found["version"]) in self._named and not is_quantity:
                yield found.span()

    def blanked(self, text: str) -> str:
        for start, end in list(self.spans(text)):
            text = text[:start] + " " * (end - start) + text[end:]
        return text


def _bare(name: str) -> str:
    """`python3` is Python."""
    return name.lower().rstrip("0123456789")
