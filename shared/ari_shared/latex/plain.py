"""From LaTeX to the text that a reader sees."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from ari_shared.latex import commands as tex
from ari_shared.latex.document import Document, Mark, Style, Table, section_name
from ari_shared.latex.macros import Reader, expand
from ari_shared.latex.tokens import Stream, Token, spelled, unclosed
from ari_shared.store.clearance import CODE_AVAILABILITY_BEGIN, CODE_AVAILABILITY_END

MAX_NESTING = 60
_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺₀₁₂₃₄₅₆₇₈₉", "0123456789-+0123456789", strict=True))
_CHARACTER_CODE = re.compile(r'\d{1,5}|"[0-9A-F]{1,4}')


def read_document(text: str, read: Reader = lambda name: None) -> Document:
    return Renderer().read(text, read)


def _trimmed(tokens: list[Token]) -> list[Token]:
    return [token._replace(text=token.text.rstrip()) if len(token.text) > 2 else token for token in tokens]


class Renderer:
    """Reads one paper."""

    def __init__(self) -> None:
        self.document = Document()
        self.characters: list[str] = []
        self.style: Style = "prose"
        self.printing = True
        self.open_tables: list[Table] = []
        self.asides: list[list[Token]] = []
        self.outer_section = ""
        self.depth = 0

    def read(self, text: str, read: Reader) -> Document:
        document, expansion = self.document, expand(text, read)
        document.problems, document.included = expansion.problems, expansion.included
        for style in expansion.styles:
            self.printing = False
            self.render(_trimmed(style))
        document.breaks.clear()
        self.open_tables.clear()
        tokens = _trimmed(expansion.tokens)
        self.printing = not any(token.text == "\\begin{document}" for token in tokens)
        self.render(tokens)
        self.flush_asides()
        # What follows from a break in the source only hides where it is.
        document.breaks = expansion.breaks or document.breaks
        document.text = "".join(self.characters)
        return document

    @property
    def at(self) -> int:
        return len(self.characters)

    def emit(self, text: str, origin: Token, style: Style | None = None) -> None:
        for character in text if self.printing else ():
            if character != " " or (self.characters and self.characters[-1] not in " \n\t"):
                self.characters.append(character)
                self.document.origins.append(origin)
                self.document.styles.append(style or self.style)

    @contextmanager
    def styled(self, style: Style) -> Iterator[None]:
        outer, self.style = self.style, "code" if self.style == "code" else style
        yield
        self.style = outer

    def render(self, tokens: list[Token]) -> None:
        if self.depth > MAX_NESTING:
            self.document.breaks += [(token, "groups are nested too deeply here") for token in tokens[:1]]
            return
        self.depth += 1
        stream = Stream(tokens, self.document.breaks)
        while stream:
            token = stream.pop()
            if token.literal:
                self.emit(" " if token.text.isspace() else token.text, token, "code")
            elif token.is_comment:
                self._comment(token)
            elif token.text.startswith("\\") and len(token.text) > 1:
                self._command(token, token.text[1:], stream)
            else:
                self._character(token, stream)
        self.depth -= 1

    def flush_asides(self) -> None:
        """Footnotes come after their paragraph, so that they do not cut a sentence in two."""
        while self.asides:
            self._paragraph(self.asides.pop(0))

    def _paragraph(self, tokens: list[Token]) -> None:
        for token in tokens[:1]:
            self.emit("\n", token)
            self.render(tokens)
            self.emit("\n", tokens[-1])

    def _comment(self, token: Token) -> None:
        self.document.comments.append(Mark(token.text, self.at, token))
        if token.text in (CODE_AVAILABILITY_BEGIN, CODE_AVAILABILITY_END):
            self.style = "code" if token.text == CODE_AVAILABILITY_BEGIN else "prose"

    def _character(self, token: Token, stream: Stream) -> None:
        character, math = token.text, self.style == "math"
        if character == "$":
            display = stream.take("$")
            self._math(stream.until("$", short=True))
            if display and not stream.take("$"):
                stream.breaks.append(unclosed(token))
        elif character in "^_" and math:
            self._script(character, token, stream)
        elif character == "&":
            self.emit("\t" if len(self.open_tables) == 1 and not math else " ", token)
        elif character == "-" and not math and stream.take("-"):
            self.emit("—" if stream.take("-") else "–", stream.call(token))
        elif character in _RAISED:
            self._raised(token)
        elif character == " " and math:
            self.emit(" " if self.characters[-1:] == [","] else "", token)
        elif character not in "{}" and unicodedata.category(character) != "Cf":
            # Full-width digits become plain ones; a full-width comma must not become a thousands separator.
            kept = character in ("，", "…", tex.THIN_SPACE)
            self.emit(
                " " if character == "~" else character if kept else unicodedata.normalize("NFKC", character), token
            )

    def _script(self, sign: str, token: Token, stream: Stream) -> None:
        self.emit(sign + tex.OPEN, token)
        self.render(stream.argument())
        self.emit(tex.CLOSE, stream.last or token)

    def _raised(self, token: Token) -> None:
        if self.printing and self.characters[-1:] == [tex.CLOSE]:
            del self.characters[-1], self.document.origins[-1], self.document.styles[-1]
        else:
            self.emit(("_" if "₀" <= token.text <= "₉" else "^") + tex.OPEN, token)
        self.emit(_RAISED[token.text] + tex.CLOSE, token)

    def _math(self, tokens: list[Token]) -> None:
        with self.styled("math"):
            self.render(tokens)

    def _command(self, token: Token, name: str, stream: Stream) -> None:
        if name in tex.SYMBOLS:
            self.emit(tex.SYMBOLS[name], token)
        elif name in ("(", "["):
            self._math(stream.until("\\)" if name == "(" else "\\]", short=True))
        elif name.startswith("begin{"):
            self._begin(token, name[6:-1], stream)
        elif name.startswith("end{"):
            self._end(token, name[4:-1])
        else:
            stream.take("*")
            if not any(read(token, name, stream) for read in (self._marks, self._structure, self._inline)):
                self._other(token, name, stream)

    def _marks(self, token: Token, name: str, stream: Stream) -> bool:
        document = self.document
        named = {"includegraphics": document.graphics, "label": document.labels, "bibitem": document.bibitems}
        named |= dict.fromkeys(("bibliography", "addbibresource"), document.bibliographies)
        if tex.CITES.fullmatch(name) and "style" not in name:
            marks, shown = document.citations, tex.CITATION
        elif tex.REFERS.fullmatch(name):
            marks, shown = document.cross_references, tex.REFERENCE
        elif name in named:
            marks, shown = named[name], "\n" if name == "bibitem" else ""
        else:
            return False
        while (note := stream.optional()) is not None:
            if shown == tex.CITATION:
                with self.styled("code"):
                    self.render(note)
        values = spelled(stream.argument(short=True)).split(",")
        marks += [Mark(value.strip(), self.at, stream.call(token)) for value in values if value.strip()]
        self.emit(shown, token)
        return True

    def _structure(self, token: Token, name: str, stream: Stream) -> bool:
        if name in ("par", "item"):
            self.emit(" " if self.open_tables else "\n", token)
            if not self.open_tables:
                self.flush_asides()
            if name == "item":
                self.render(stream.optional() or [])
                self.emit(" ", token)
        elif name in ("\\", "tabularnewline"):
            stream.take_pattern(re.compile(r"\[-?[\d.]+ ?[a-z]{2}\]"))
            if self.style != "math" and stream.next_is("["):
                _require_closed(stream)
            self.emit("\n" if len(self.open_tables) == 1 or self.style == "math" else " ", token)
        elif name in tex.HEADINGS:
            self._heading(name, stream)
        elif name in tex.ASIDES:
            stream.optional()
            self.asides.append(stream.argument())
        elif name in tex.PARAGRAPHS or name in tex.FRONT_MATTER:
            stream.optional()
            printing, self.printing = self.printing, True
            with self.styled("code" if name in tex.FRONT_MATTER else "prose"):
                self._paragraph(stream.argument())
            self.printing = printing
        elif name == "appendix":
            self._enter("appendix")
        else:
            return False
        return True

    def _heading(self, name: str, stream: Stream) -> None:
        """A subsection belongs to its section, whatever it is called."""
        self.flush_asides()
        stream.optional()
        title, current = stream.argument(), self.document.sections[-1][1]
        section = section_name(spelled(title))
        opens = name in ("part", "chapter", "section") or current in ("front_matter", "references")
        if current != "appendix" and (opens or (current, section) == ("introduction", "related_work")):
            self._enter(section)
        self._paragraph(title)

    def _enter(self, section: str) -> None:
        self.outer_section = self.document.sections[-1][1]
        self.document.sections.append((self.at, section))

    def _inline(self, token: Token, name: str, stream: Stream) -> bool:
        if name in tex.SIUNITX:
            stream.optional()
            parts = [(kind, spelled(stream.argument())) for kind in tex.SIUNITX[name]]
            numbers = " to ".join(tex.siunitx_number(part) for kind, part in parts if kind == "n")
            unit = "".join(tex.THIN_SPACE + tex.siunitx_unit(part) for kind, part in parts if kind == "u")
            self.emit(numbers + unit, stream.call(token))
        elif name == "multicolumn":
            span, _, start = spelled(stream.argument()).strip(), stream.argument(), self.at
            self.render(stream.argument())
            # A heading stands over each column that it spans.
            words = re.sub(r"\d", "", "".join(self.characters[start:]))
            self.emit(f"\t{words}" * (int(span) - 1 if re.fullmatch(r"\d\d?", span) else 0), token)
        elif name == "ensuremath":
            self._math(stream.argument())
        elif name in tex.TEXT_IN_MATH and self.style == "math":
            with self.styled("prose"):
                self.render(stream.argument())
        elif name in ("frac", "dfrac", "tfrac", "nicefrac", "sfrac"):
            self.render(stream.argument())
            self.emit("/", token)
            self.render(stream.argument())
        elif name in ("textsuperscript", "textsubscript"):
            self._script("^" if name == "textsuperscript" else "_", token, stream)
        elif name in ("char", "symbol"):
            code = (Stream(stream.argument()) if name == "symbol" else stream).take_pattern(_CHARACTER_CODE)
            point = int(code[1:], 16) if code.startswith('"') else int(code or 32)
            self.emit(chr(point) if point < 0xD800 else "?", stream.call(token))
        else:
            return False
        return True

    def _other(self, token: Token, name: str, stream: Stream) -> None:
        if name in tex.SILENT:
            _drop_arguments(stream, tex.SILENT[name], short=self.printing)
        elif tex.LENGTHS.fullmatch(name):
            stream.take_pattern(tex.LENGTH)
        elif tex.COMPUTED.fullmatch(name) and self.printing and self.style != "code":
            self.document.problems.append((token, f"only TeX can tell what \\{name} prints; write the text out"))
        elif self.style == "math":
            self.emit(tex.math_word(name), token)
        elif name == "xspace":
            self.emit(" ", token)

    def _begin(self, token: Token, name: str, stream: Stream) -> None:
        _drop_arguments(stream, tex.ENVIRONMENT_ARGUMENTS.get(name, ""))
        kind = name.rstrip("*")
        if kind in tex.EQUATIONS or kind in tex.DRAWINGS:
            self.emit(" ", token)
            with self.styled("math" if kind in tex.EQUATIONS else "code"):
                self.render(_environment_body(stream, name))
            self.emit(" ", token)
            return
        self.printing |= name in ("document", "abstract")
        self.emit(" " if self.open_tables or self.style == "math" else "\n", token)
        if kind in tex.TABLES:
            self.open_tables.append(Table(self.at, self.at))
        elif name in ("abstract", "thebibliography"):
            self._enter("abstract" if name == "abstract" else "references")

    def _end(self, token: Token, name: str) -> None:
        if name.rstrip("*") in tex.TABLES and self.open_tables:
            table = self.open_tables.pop()
            if not self.open_tables:
                self.document.tables.append(Table(table.start, self.at))
        elif name in ("abstract", "thebibliography"):
            self._enter(self.outer_section)
        self.emit(" " if self.open_tables or self.style == "math" else "\n", token)


def _require_closed(stream: Stream) -> None:
    Stream(takewhile(lambda token: not token.means("\\par"), stream), stream.breaks).optional()


def _environment_body(stream: Stream, name: str) -> list[Token]:
    """That it is closed was checked when the paper was expanded."""
    body, depth = [], 1
    while stream:
        token = stream.pop()
        depth += token.means(f"\\begin{{{name}}}") - token.means(f"\\end{{{name}}}")
        if not depth:
            break
        body.append(token)
    return body


def _drop_arguments(stream: Stream, kinds: str, *, short: bool = False) -> None:
    for kind in kinds:
        if kind == "m":
            stream.argument(short=short)
        else:
            stream.optional(*("()" if kind == "p" else "[]"))
