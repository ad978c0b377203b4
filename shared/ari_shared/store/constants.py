"""Noticing a "measurement" that is only a constant in the code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ari_shared.contracts.trials import Trial
from ari_shared.science.reported import NUMBER
from ari_shared.store import node_files
from ari_shared.store.study import Study

_LITERAL = re.compile(r"(?<![\w.])(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?(?![\d.])")
_HASH_COMMENT = re.compile(r"(?:^|\s)# .*", re.MULTILINE)
_SLASH_COMMENT = re.compile(r"(?:^|\s)// .*", re.MULTILINE)


@dataclass(frozen=True)
class Constant:
    place: str
    certain: bool
    """The code holds the very value. False for digits as common as a 4, or that stand only in a comment."""


def agents_texts(study: Study, taken: Trial) -> dict[str, str]:
    """The command, and the text files that the agent wrote."""
    store, tables = study.run.snapshots, (".csv", ".tsv")  # any number occurs in a table by chance
    texts = {
        name: node_files.text_of(store, entry, 100_000)
        for name, entry in store.entries(taken.recipe.snapshot).items()
        if study.given_files.get(name) != entry and not name.endswith(tables)
    }
    return {"the command": taken.recipe.command} | {name: text for name, text in texts.items() if text}


def find_constant(name: str, value: float, sources: Mapping[str, str]) -> Constant | None:
    stated = re.compile(rf"""{re.escape(name)}\\?["']\s*:\s*({NUMBER})\s*[,}}]""")
    digits = len(f"{abs(value):.15g}".partition("e")[0].replace(".", "").strip("0"))
    found = None
    for place, text in sources.items():
        code = (_HASH_COMMENT if place.endswith((".py", ".sh")) else _SLASH_COMMENT).sub("", text)
        is_stated = value and any(float(number.replace(",", "")) == value for number in stated.findall(code))
        if is_stated or (digits >= 3 and not value.is_integer() and _holds(code, value)):
            return Constant(place, certain=True)
        if abs(value) not in (0, 1) and _holds(text, value):
            found = found or Constant(place, certain=False)
    return found


def with_constant(text: str, value: float, other: str) -> str:
    """The text with `other` wherever it held the value, however that was spelt."""
    return _LITERAL.sub(lambda literal: other if float(literal[0].replace("_", "")) == value else literal[0], text)


def _holds(text: str, value: float) -> bool:
    return any(float(literal[0].replace("_", "")) == abs(value) for literal in _LITERAL.finditer(text))
