"""Whose words a request is about. The writer cannot change the system's, so it is not asked to."""

import re
from functools import cached_property

from ari_paper.writing.layout import Layout
from ari_paper.writing.manuscript import SECTIONS
from ari_paper.writing.markup import is_passage
from ari_paper.writing.phrases import sources
from ari_paper.writing.telling import plain
from ari_shared.contracts.review import Revision

_QUOTED = re.compile(r"""(?<!\w)["'“‘「](.+?)["'”’」](?![A-Za-z])""")
MIN_QUOTE_CHARS = 20
"""Fewer name a term, which the writer may be asked to explain."""
_OWN_PROSE = re.compile(r"\b(?:title|abstract|introduction|discussion|conclusion|as a limitation)\b", re.IGNORECASE)
"""A request that names these may quote the system's words as evidence against the writer's."""


class Authorship:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def is_the_systems(self, words: str) -> bool:
        """They stand in the paper, but not in what the writer's text prints."""
        return is_passage(words, self._paper) and not is_passage(words, self._own)

    def is_beyond_the_writer(self, request: Revision) -> bool:
        """By what it quotes; else by the captions that it names; else by its section. If in doubt, it is not."""
        quotes = [one for one in _QUOTED.findall(request.instruction) if len(one) >= MIN_QUOTE_CHARS]
        if any(is_passage(one, self._own) for one in quotes) or _OWN_PROSE.search(_QUOTED.sub("", request.instruction)):
            return False
        if any(map(self.is_the_systems, quotes)):
            return True
        if request.source == "figure_review":
            return not self._may_be_own_caption(request.instruction)
        return (request.section or request.instruction.partition(":")[0]).strip().lower() in self._fixed_sections

    def _may_be_own_caption(self, instruction: str) -> bool:
        own = {f"[[{one.id}]]" for one in self._layout.figures if one.origin == "model"}
        named = {markup for name, markup in self._numbering.items() if re.search(rf"{name}(?!\d)", instruction)}
        return bool(own & named if named else own)

    @cached_property
    def _numbering(self) -> dict[str, str]:
        return self._layout.numbering()

    @cached_property
    def _fixed_sections(self) -> set[str]:
        phrases = sources(self._layout.manuscript.language)
        own = {f"name_{name}" for name in SECTIONS}
        return {title.lower() for key, title in phrases.items() if key.startswith("name_") and key not in own}

    @cached_property
    def _paper(self) -> str:
        return plain(self._layout.render().tex)

    @cached_property
    def _own(self) -> str:
        layout = self._layout
        texts = [layout.sound(text, place) for place, text in layout.manuscript.passages.items()]
        texts += [layout.caption(one) for one in layout.figures if one.origin == "model"]
        return plain(layout.renderer().blocks("\n\n".join(texts)))
