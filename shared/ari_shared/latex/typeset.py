"""A reading copy of a paper: the gate's own reading, with the fonts, numbering and symbols that the gate leaves out.

It is for the dashboard and the ARA. The PDF is the paper.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import groupby, takewhile

from pylatexenc.latex2text import LatexNodes2Text

from ari_shared.contracts.reading import Block, Span
from ari_shared.latex import commands as tex
from ari_shared.latex.document import Style
from ari_shared.latex.formulas import for_katex, in_environment
from ari_shared.latex.macros import Reader
from ari_shared.latex.plain import Renderer
from ari_shared.latex.tokens import Stream, Token, spelled

Marked = Mapping[tuple[str | None, int], int]
"""By a file's name and an offset in it, the mark that covers it."""

_FONTS = {"textbf": "bold", "emph": "italic", "textit": "italic", "texttt": "code"}
_BLOCKS = {"title": "title", "section": "heading", "chapter": "heading", "caption": "caption"}
_BLOCKS |= dict.fromkeys(("subsection", "subsubsection", "paragraph"), "subheading")
_BLOCKS |= {name: name for name in tex.FRONT_MATTER}
_ON_A_LETTER = (*"'`\"^~=.cvuHkr", "hat", "bar", "tilde", "vec", "dot", "mathbb", "mathcal")
_ADDRESS = re.compile(r"\\(?:url|path|nolinkurl|doi)\{(.*)\}")
_OPTIONS = re.compile(r"[\[{].*\n")
_RAISED = str.maketrans("+-0123456789", "⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass
class Float:
    """A figure or a table that has a caption. The ranges are of the text."""

    kind: str
    body: range
    number: int = 0
    label: str = ""
    caption: range = range(0)


@cache
def _symbol(source: str) -> str:
    try:
        return str(LatexNodes2Text().latex_to_text(source))
    except (ValueError, TypeError, LookupError, AttributeError):
        return ""  # pylatexenc trips in many ways over a command that lacks its arguments


def as_text(latex: str) -> str:
    return Typeset(latex).words()


class Typeset(Renderer):
    def __init__(self, text: str, read: Reader = lambda name: None) -> None:
        super().__init__()
        self.floats: list[Float] = []
        self._kind, self._font = "paragraph", ""
        self._looks: list[tuple[str, str]] = []
        """For each character, the kind of its block and its font."""
        self._formulas: list[list[Token]] = []
        self._formula_at: dict[int, int] = {}
        self._float: Float | None = None
        self._counts, self._labels, self._numbered = Counter[str](), dict[str, str](), ""
        self._in_appendix = self._in_listing = False
        self._literal_end = -1
        self._options: re.Match[str] | None = None
        self.read(text, read)
        self.cited = list(dict.fromkeys(mark.value for mark in self.document.citations))
        """The keys, in the order of their numbers."""

    def blocks(self, marked: Marked) -> list[Block]:
        document, placed = self.document, list[tuple[int, Block]]()
        placed += [(mark.at, Block(kind="image", file=mark.value)) for mark in document.graphics]
        for table in document.tables:
            rows = [[self._spans(cell, marked) for cell in row] for row in self.rows(range(table.start, table.end))]
            placed.append((table.start, Block(kind="table", rows=rows)))
        for kind, line in self._lines():
            if kind not in tex.FRONT_MATTER and (spans := self._spans(line, marked)):
                placed.append((line.start, Block.model_validate({"kind": kind, "spans": spans})))
        return [block for _, block in sorted(placed, key=lambda pair: pair[0])]

    def formulas(self, marked: Marked) -> list[str]:
        """What the spans' `formula` counts."""
        return [for_katex(tokens, lambda one: marked.get((one.source.name, one.start))) for tokens in self._formulas]

    def words(self, *places: range) -> str:
        """As one line, in which a work is cited by its key. With no place, the whole text."""
        offsets = (at for place in places or [range(self.at)] for at in place)
        return " ".join("".join(self._printed(at, by_key=True) for at in offsets).split())

    def paragraphs(self) -> str:
        """The whole text, with a line for each paragraph and for each row of a table."""
        placed = [(line.start, "# " * kind.endswith("heading") + self.words(line)) for kind, line in self._lines()]
        for table in self.document.tables:
            rows = self.rows(range(table.start, table.end))
            placed += [(row[0].start, " | ".join(map(self.words, row))) for row in rows]
        return "\n".join(text for _, text in sorted(placed) if text.strip("# "))

    def lines_of(self, kind: str) -> list[str]:
        """Such as `title` or `author`."""
        return [words for found, line in self._lines() if found == kind and (words := self.words(line))]

    def rows(self, table: range) -> list[list[range]]:
        return [list(self._split(row, "\t")) for row in self._split(table, "\n") if self.words(row)]

    def _split(self, place: range, separator: str) -> Iterator[range]:
        start = place.start
        for part in self.document.text[place.start : place.stop].split(separator):
            yield range(start, start + len(part))
            start += len(part) + 1

    def _lines(self) -> Iterator[tuple[str, range]]:
        """What stands outside tables."""
        for line in self._split(range(self.at), "\n"):
            for kind, group in groupby(line, lambda at: self._looks[at][0]) if line else ():
                first, *rest = group
                if not self.document.table(first):
                    yield kind, range(first, first + len(rest) + 1)

    def _spans(self, place: range, marked: Marked) -> list[Span]:
        def mark_at(at: int) -> int | None:
            origin = self.document.origins[at]
            return marked.get((origin.source.name, origin.start))

        def look(at: int) -> tuple[int | None, str, int | None]:
            mark, formula = mark_at(at), self._formula_at.get(at)
            return mark, self._looks[at][1] if mark is None else "", formula if formula in worth_setting else None

        # A formula that is only a checked number, or its sign or unit, reads best as part of the text.
        worth_setting = {self._formula_at.get(at) for at in place if mark_at(at) is None}

        shown = [at for at in place if self._printed(at).strip()]
        return [
            Span.model_validate(
                {"text": "".join(map(self._printed, group)), "style": font, "mark": mark, "formula": formula}
            )
            for (mark, font, formula), group in groupby(range(shown[0], shown[-1] + 1) if shown else (), look)
        ]

    def _printed(self, at: int, *, by_key: bool = False) -> str:
        character, document = self.document.text[at], self.document
        if character == tex.CITATION:
            keys = [mark.value for mark in document.citations if mark.at == at]
            return f"[{', '.join(key if by_key else str(self.cited.index(key) + 1) for key in keys)}]"
        if character == tex.REFERENCE:
            return ", ".join(self._labels.get(mark.value) or "?" for mark in document.cross_references if mark.at == at)
        return document.origins[at].text if document.origins[at].literal else character

    def emit(self, text: str, origin: Token, style: Style | None = None) -> None:
        look = self._kind, self._font or "math" * (self.style == "math")
        if origin.literal:
            if origin.start != self._literal_end:
                self._in_listing = origin.source.text[origin.start - 1] == "}"
                self._options = _OPTIONS.match(origin.source.text, origin.start) if self._in_listing else None
            self._literal_end = origin.end
            if self._options and origin.start < self._options.end():
                return
            # A stand-in, since the white space of a listing is kept and ends no block.
            text, look = "\ufffc", ("code", "") if self._in_listing else (self._kind, "code")
        super().emit(text, origin, style)
        self._looks += [look] * (self.at - len(self._looks))

    def flush_asides(self) -> None:
        outer, self._kind = self._kind, "paragraph"
        super().flush_asides()
        self._kind = outer

    def _math(self, tokens: list[Token]) -> None:
        start = self.at
        super()._math(tokens)
        self._note_formula(start, tokens)

    def _note_formula(self, start: int, tokens: list[Token]) -> None:
        """One that holds others is noted after them, and so takes their place."""
        self._formula_at |= dict.fromkeys(range(start, self.at), len(self._formulas))
        self._formulas.append(tokens)

    def _start(self, kind: str, token: Token) -> None:
        self.emit(" " if self.open_tables else "\n", token)
        self._kind = kind

    def _character(self, token: Token, stream: Stream) -> None:
        character, math = token.text, self.style == "math"
        if character == " " and (address := _ADDRESS.fullmatch(token.source.text, token.start, token.end)):
            self.emit(address[1], token)
        elif character == "$" and stream.next_is("$"):
            self._start("formula", token)
            super()._character(token, stream)
            self._start("paragraph", token)
        elif character in "`'" and not math and stream.take(character):
            self.emit("“" if character == "`" else "”", token)
        elif character in "$&-{}" or (character in "^_" and math):
            super()._character(token, stream)
        else:
            self.emit("\xa0" if character == "~" else character, token)

    def _script(self, sign: str, token: Token, stream: Stream) -> None:
        argument = stream.argument()
        if sign == "^" and re.fullmatch(r"[-+]?[0-9]+", spelled(argument)):
            self.render([one._replace(text=one.text.translate(_RAISED)) for one in argument])
            return
        self.emit(sign, token)
        self._operand(token, argument)

    def _operand(self, token: Token, argument: list[Token]) -> None:
        is_word = re.fullmatch(r"[\w.\\{}]*", spelled(argument))
        self.emit("" if is_word else "(", token)
        self.render(argument)
        self.emit("" if is_word else ")", token)

    def _inline(self, token: Token, name: str, stream: Stream) -> bool:
        if name.endswith("frac"):
            self._operand(token, stream.argument())
            self.emit("/", token)
            self._operand(token, stream.argument())
        elif name == "sqrt":
            self.render(stream.optional() or [])
            self.emit("√", token)
            self._operand(token, stream.argument())
        elif name == "multicolumn":
            span, _ = spelled(stream.argument()).strip(), stream.argument()
            self.render(stream.argument())
            self.emit("\t" * (int(span) - 1 if re.fullmatch(r"[0-9]{1,2}", span) else 0), token)
        else:
            return super()._inline(token, name, stream)
        return True

    def _command(self, token: Token, name: str, stream: Stream) -> None:
        if name in _BLOCKS:
            self._block(token, name, stream)
        elif name in _FONTS:
            outer, self._font = self._font, _FONTS[name]
            self.render(stream.argument())
            self._font = outer
        elif name in _ON_A_LETTER:
            letter = spelled(stream.argument())
            self.emit(_symbol(f"\\{name}{{{letter}}}") if letter else name, token)
        elif name in ("setcounter", "addtocounter"):
            counter, value = spelled(stream.argument()).strip(), spelled(stream.argument()).strip()
            if re.fullmatch(r"[-+]?[0-9]{1,6}", value):
                self._counts[counter] = self._counts[counter] * (name == "addtocounter") + int(value)
        elif name == "and":
            self._start(self._kind, token)
        elif name == "[" or (name.startswith("begin{") and name[6:-1].rstrip("*") in tex.EQUATIONS):
            self._start("formula", token)
            start, closer = self.at, "\\]" if name == "[" else f"\\end{name[5:]}"
            body = list(takewhile(lambda one: not one.means(closer), stream))
            super()._command(token, name, stream)
            self._note_formula(start, in_environment(token, body))
            self._start("paragraph", token)
        else:
            if name in ("par", "item", "bibitem") or name.startswith("end{"):
                self._kind = "item" if name in ("item", "bibitem") else "paragraph"
            super()._command(token, name, stream)
            self._follow(token, name)

    def _follow(self, token: Token, name: str) -> None:
        """What a command that has just been read does to the blocks and the numbering."""
        if name == "appendix":
            self._in_appendix, self._counts["section"] = True, 0
        elif name == "label" and self.document.labels:
            self._labels[label := self.document.labels[-1].value] = self._numbered
            if self._float:
                self._float.label = label
        elif name == "begin{abstract}":
            self._kind = "heading"
            self.emit("Abstract", token)
            self._start("paragraph", token)
        elif edge := re.fullmatch(r"(begin|end)\{(figure|table)\*?\}", name):
            if self._float and self._float.number:
                self._float.body = range(self._float.body.start, self.at)
                self.floats.append(self._float)
            self._float = Float(edge[2], range(self.at, self.at)) if edge[1] == "begin" else None

    def _block(self, token: Token, name: str, stream: Stream) -> None:
        self.flush_asides()
        is_numbered = not stream.take("*")
        stream.optional()
        printing, self.printing = self.printing, True
        self._start(_BLOCKS[name], token)
        captioned = self._float if name == "caption" else None
        if is_numbered and (captioned or name == "section"):
            self._number(token, captioned)
        start = self.at
        self.render(stream.argument())
        if captioned:
            captioned.caption = range(start, self.at)
        self._start("paragraph", token)
        self.printing = printing

    def _number(self, token: Token, captioned: Float | None) -> None:
        counter = captioned.kind if captioned else "section"
        self._counts[counter] += 1
        count = self._counts[counter]
        self._numbered = chr(ord("A") + (count - 1) % 26) if self._in_appendix and not captioned else str(count)
        self.emit(f"{counter.title()} {count}. " if captioned else f"{self._numbered}\u2003", token)
        if captioned:
            captioned.number = count

    def _other(self, token: Token, name: str, stream: Stream) -> None:
        has_arguments = name in tex.SILENT or tex.LENGTHS.fullmatch(name) or name == "maketitle"
        symbol = "" if has_arguments else name if name in ("TeX", "LaTeX") else _symbol(f"\\{name}").strip()
        if symbol and "%" not in symbol and (symbol != name or self.style != "math"):
            self.emit(symbol, token)
        else:
            super()._other(token, name, stream)
