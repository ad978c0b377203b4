"""`manuscript.json`: the model's part of the paper, and what the gate needs to read the LaTeX that is made of it."""

import re
from collections.abc import Sequence
from typing import get_args

from ari_paper.writing.naming import Name
from ari_paper.writing.tables import TableSpec
from ari_shared.base.operations import Data
from ari_shared.config.paper import Language
from ari_shared.contracts.gate import Briefing
from ari_shared.contracts.paper import Figure, PlotSpec, SectionName

SECTIONS: tuple[SectionName, ...] = get_args(SectionName)
TITLE = "title"
Passages = dict[str, str]
"""Markup, by `title`, a section's name, or the id of a figure for its caption."""


def identities(figures: Sequence[Figure]) -> dict[str, str]:
    """By id, a declared plot's name, or else the figure's kind and its place among the others of that kind."""
    found: dict[str, str] = {}
    for figure in figures:
        what = figure.name or figure.kind
        while what in found.values():
            what += "+"
        found[figure.id] = what
    return found


class Claim(Data):
    text: str
    facts: list[str]
    """The comparisons that it rests on."""


class PaperPlan(Data):
    question: str = ""
    claims: list[Claim] = []
    tables: list[TableSpec] = []
    figures: list[PlotSpec] = []
    facts: list[str] = []
    """Any others that you want to see."""


class Requirement(Data):
    item: str
    """In the goal's words."""
    met: bool
    where: str
    """Its place in the paper, or what is lacking."""


class Manuscript(Briefing):
    version: int = 2
    language: Language = "en"
    venue: str = "arxiv"
    author: str = ""
    given_names: list[Name] = []
    about: str = ""
    """The node that it reports."""
    figures: dict[str, str] = {}
    """By id, what each figure was when this was written: see `identities`."""
    plan: PaperPlan = PaperPlan()
    title: str = ""
    sections: dict[SectionName, str] = {}
    """Markup. The system's own statements fill in for a section that is missing."""
    captions: dict[str, str] = {}
    """By figure, those that the writer revised."""
    brief: bool = False
    """The sections are a small model's few sentences, which add to the system's and do not replace them."""
    broken_math: list[str] = []
    """Formulas that LaTeX refused."""
    required: list[Requirement] = []
    """What the goal says that the paper must contain."""
    dropped: list[str] = []
    """Each sentence that was removed, and why."""

    @property
    def passages(self) -> Passages:
        return {TITLE: self.title, **{name: self.sections.get(name, "") for name in SECTIONS}, **self.captions}

    def passages_for(self, figures: Sequence[Figure]) -> Passages:
        """Its text, after the figures were drawn again under other ids."""
        now = {what: id for id, what in identities(figures).items()}

        def moved(found: re.Match[str]) -> str:
            return f"[[{now.get(self.figures.get(found[1], ''), 'fig_gone')}]]"

        texts = {place: text for place, text in self.passages.items() if place not in self.captions}
        return {place: re.sub(r"\[\[(fig_\d+)\]\]", moved, text) for place, text in texts.items()}

    def update(self, passages: Passages) -> None:
        merged = self.passages | passages
        self.title, self.sections = merged[TITLE], {name: merged[name] for name in SECTIONS if merged[name]}
        self.captions = {name: text for name, text in merged.items() if name.startswith("fig_")}
