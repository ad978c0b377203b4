"""A Markdown text as its reader sees it: sections of lines, without markup, comments, quotations or examples."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("html_block")
MAX_LINE = 2000
"""A longer line is prose, whatever it starts with."""
_BULLET = r"(?:[-*+]|\d+[.)]) "
_LABELLED = re.compile(
    r"[*_]*([^\s:：`*][^:：`*]{0,40}?)[*_]*\s*[:：](?![/\\]{2}|\\)(?:[*_]{1,2}(?=\s|$))?\s*(.*)", re.DOTALL
)


@dataclass
class Line:
    source: str
    """As typed, less its bullet. A table's row is `first cell: the others`."""
    listed: bool = False
    depth: int = 0
    """How many lists it is in."""
    code: str | None = None
    """Of a fenced block, whose content is `source`: its language, which may be empty."""

    @cached_property
    def label(self) -> str:
        """Of `Label: value`, in the form that `plain_title` gives."""
        match = _LABELLED.fullmatch(self.source) if self.code is None else None
        return plain_title(match[1]) if match else ""

    @property
    def value(self) -> str:
        match = _LABELLED.fullmatch(self.source) if self.code is None else None
        return match[2].strip() if match else self.source


@dataclass
class Section:
    title: str
    level: int
    body: str = ""
    """As typed."""
    lines: list[Line] = field(default_factory=list)


@dataclass
class Outline:
    sections: list[Section]
    """The first has no title: it is what comes before any heading."""
    comments: list[str]

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.sections for line in section.lines]


def outline(text: str) -> Outline:
    text, comments = _uncommented(_as_typed(text))
    rows, sections, start = text.split("\n"), [Section("", 0)], 0
    for node in SyntaxTreeNode(_PARSER.parse(text)).children:
        before = sections[-1].lines[-1:]
        if (heading := _heading(node)) and node.map:
            sections[-1].body, start = "\n".join(rows[start : node.map[0]]).strip(), node.map[1]
            sections.append(heading)
        elif node.type == "code_block" and not (before and before[0].source.endswith(":")):
            sections[-1].lines += _lines(
                SyntaxTreeNode(_PARSER.parse(node.content)), 0
            )  # only indented, and no example
        else:
            sections[-1].lines += _lines(node, 0)
    sections[-1].body = "\n".join(rows[start:]).strip()
    return Outline(sections, comments)


def plain_title(title: str) -> str:
    """Without numbering, marks, emoji, a remark in brackets or letter case."""
    words = re.sub(r"^[\W\d]+|\(.*?\)|[^\w\s]|_", " ", unicodedata.normalize("NFKC", title))
    return " ".join(words.lower().split())


def spans(source: str) -> list[tuple[str, bool]]:
    """The pieces of a line, each with whether it is set apart: as code, in bold or italics, or as a link's target."""
    pieces, open_marks = list[tuple[str, bool]](), list[Token]()
    for token in _PARSER.parseInline(source)[0].children or []:
        marks = {mark.type for mark in open_marks}
        if token.nesting == 1:
            open_marks.append(token)
            if token.type == "link_open" and "s_open" not in marks:
                pieces.append((_PARSER.normalizeLinkText(str(token.attrs["href"])), True))
        elif token.nesting == -1:
            open_marks.pop()
        elif token.content and not marks & {"s_open", "link_open"}:
            pieces.append((token.content, bool(marks) or token.type == "code_inline"))
    return pieces


def plain(source: str) -> str:
    return "".join(text for text, _ in spans(source)).strip()


def _as_typed(text: str) -> str:
    """Web pages give no-break spaces, macOS loose accents, and Japanese or Chinese keyboards their own marks."""
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text)).replace("\xa0", " ")
    text = textwrap.dedent(re.sub(r"[\u200b\ufeff]|\x1b\[[\d;]*m", "", text))
    text = re.sub(r"(?m)^ {1,3}(?=#{2,6} )", "", text)  # Markdown would put this heading into the list item above
    text = re.sub(r"(?m)^(#{2,6})(?:\u3000|(?=[^#\s]))", r"\1 ", text)
    text = re.sub(r"\A---\n((?:[\w -]+:.*\n)+)---\n", r"\1\n", text)  # front matter
    text = re.sub(r"(?m)^([ \t]*)(?:[・•]|– )[ \t]*", r"\1- ", text)
    # A label that opens a list of its own is no part of the item above it either.
    return re.sub(rf"(?m)^([ \t]*{_BULLET}.*\n)(?=(?!{_BULLET})\S.*[:：][*_ ]*\n)", r"\1\n", text)


def _uncommented(text: str) -> tuple[str, list[str]]:
    """A comment may span blocks, so comments go first. In code, `<!--` opens none."""
    comments = []

    def keep_code(match: re.Match[str]) -> str:
        if match["comment"] is None:
            return match[0]
        comments.append(match["comment"].strip())
        return ""

    code = r"^[ \t]*(?P<fence>```+|~~~+)[^`\n]*\n.*?^[ \t]*(?P=fence)|`[^`\n]+`"
    return re.sub(rf"{code}|<!--(?P<comment>.*?)(?:-->|\Z)", keep_code, text, flags=re.DOTALL | re.MULTILINE), comments


def _heading(node: SyntaxTreeNode) -> Section | None:
    """A paragraph that is all in bold serves as one."""
    if node.type == "heading":
        return Section(node.children[0].content, int(node.tag[1]))
    if node.type == "paragraph" and (bold := re.fullmatch(r"\*\*([^*:.\n]{1,40}):?\*\*:?", node.children[0].content)):
        return Section(bold[1], 7)
    return None


def _lines(node: SyntaxTreeNode, depth: int, opens_item: bool = False) -> Iterator[Line]:
    if node.type in ("fence", "code_block"):
        yield Line(node.content.strip("\n"), depth=depth, code=node.info.strip().lower())
    elif node.type == "paragraph":
        content = re.sub(r" \\\n[ \t]*", " ", node.children[0].content)  # a shell's continued line
        for number, row in enumerate(re.split(r"\n|<br ?/?>", content)):
            if len(row) <= MAX_LINE and ("~~" not in row or plain(row)):
                row = re.sub(r"^\[[ xX]\] |\\$", "", row.strip())
                yield Line(row, listed=opens_item and not number, depth=depth)
    elif node.type == "tr":
        first, *others = (cell.children[0].content if cell.children else "" for cell in node.children)
        row = f"{first}: {' - '.join(others)}" if others else first
        yield Line(row[:MAX_LINE], listed=True, depth=depth + 1)
    elif node.type not in ("blockquote", "thead"):
        is_item = node.type == "list_item"
        for number, child in enumerate(node.children):
            yield from _lines(child, depth + is_item, is_item and not number)
