"""Noticing a "measurement" that is only a constant in the code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ari_shared.results import NUMBER

_LITERAL = re.compile(r"(?<![\w.])(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\d.])")


@dataclass(frozen=True)
class Constant:
    place: str
    certain: bool
    """False when the same digits could be there by chance, as a 4 could."""


def find_constant(name: str, value: float, sources: Mapping[str, str]) -> Constant | None:
    stated = re.compile(rf"""{re.escape(name)}\\?["']\s*:\s*({NUMBER})\s*[,}}]""")
    digits = len(f"{abs(value):.15g}".partition("e")[0].replace(".", "").strip("0"))
    found = None
    for place, text in sources.items():
        if value and any(float(number.replace(",", "")) == value for number in stated.findall(text)):
            return Constant(place, certain=True)
        if abs(value) not in (0, 1) and any(_equals(match[0], abs(value)) for match in _LITERAL.finditer(text)):
            found = found or Constant(place, certain=digits >= 3 and not value.is_integer())
    return found


def _equals(literal: str, value: float) -> bool:
    return float(literal.replace("_", "")) == value
