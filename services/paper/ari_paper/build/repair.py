"""Mending LaTeX that does not compile, whoever wrote it. Only the copy that is built is changed, and never a digit."""

import re
from itertools import pairwise

from ari_paper.writing.escape import balanced, declarations, escape
from ari_shared.config.paper import Language

BEGIN = "\\begin{document}"
COMMENT = re.compile(r"(?<!\\)((?:\\\\)*)%.*")
_ALIGNED = r"(?:tabular[x*]?|longtable|array|align\*?|equation\*?|gather\*?|multline\*?|eqnarray\*?)"
_VERBATIM = r"\\begin\{(?:verbatim|lstlisting)\}.*?\\end\{(?:verbatim|lstlisting)\}|\\verb(?P<bar>\W).*?(?P=bar)"
_MATH = r"\$\$.+?\$\$|\$(?:\\.|[^$\n\\]|\n(?!\s*\n))+\$|\\\(.+?\\\)|\\\[.+?\\\]"
_NAMES = r"\\(?:label|\w*ref|cite\w*|url|includegraphics|input|bibliography\w*|bibitem)\*?(?:\[[^\]]*\])*\{[^}]*\}"
_SPECIALS = re.compile(
    rf"{_VERBATIM}|%[^\n]*|{_MATH}|{_NAMES}|\\begin\{{(?P<name>{_ALIGNED})\}}.*?\\end\{{(?P=name)\}}"
    r"|\\(?:re|provide)?(?:new)?command[^\n]*|\\.|(?P<stray>[_&#^$])",
    re.DOTALL,
)
_BOUNDARY = r"\\(?:section\b|appendix\b|bibliographystyle\b|begin\{thebibliography\}|end\{(?:document|CJK)\})"
_STRUCTURE = re.compile(
    rf"{_VERBATIM}|%[^\n]*|(?P<boundary>{_BOUNDARY})|\\(?P<edge>begin|end)\{{(?P<name>[^}}]+)\}}|\\.", re.DOTALL
)
_PARTS = re.compile(
    rf"^[ \t]*(?:{_BOUNDARY}|\\begin\{{abstract\}})|(?<=\\end\{{abstract\}})|^% ari-code-avail\S+begin", re.MULTILINE
)


def language_of(tex: str) -> Language:
    family = re.search(r"\\begin\{CJK\*?\}\{UTF8\}\{(\w+)\}", tex)
    return "en" if family is None else "zh" if family[1].startswith("g") else "ja"


def with_characters(tex: str, others: str) -> str:
    """Declares the characters that the preamble does not, without moving any line."""
    missing = [line for line in declarations(tex + others, language_of(tex)) if line.partition("}")[0] not in tex]
    return re.sub("[\0-\x08\x0b-\x1f\x7f]", "", tex).replace(BEGIN, "".join(missing) + BEGIN, 1)


def mended_bibliography(bib: str) -> str:
    """The first entry of each key, with its stray specials escaped."""
    entries: dict[str, str] = {}
    for at, entry in enumerate(re.split(r"(?m)^(?=\s*@\w+\s*\{)", bib)):
        key = re.match(r"\s*@\w+\s*\{\s*([^,\s=]+)\s*,", entry)
        entry = re.sub(r"(?im)^\s*(?:title|author|journal|booktitle|note)\s*=.*", _mended_field, entry)
        entries.setdefault(key[1].lower() if key else str(at), entry)
    return "".join(entries.values())


def _mended_field(field: re.Match[str]) -> str:
    return _SPECIALS.sub(_escaped, re.sub(r"(?<!\\)%", r"\\%", field[0]))


def _escaped(found: re.Match[str]) -> str:
    return escape(found[0]) if found["stray"] else found[0]


def mended(tex: str) -> str:
    """Closes what was left open, and escapes the specials that stand in prose. Mathematics stays as it is."""
    preamble, begin, body = tex.partition(BEGIN)
    body += "" if "\\end{document}" in body else "\n\\end{document}\n"
    return preamble + begin + _SPECIALS.sub(_escaped, _closed(body))


def _closed(body: str) -> str:
    opened: list[str] = []

    def close(depth: int) -> str:
        return "".join(f"\\end{{{opened.pop()}}}" for _ in opened[depth:])

    def step(found: re.Match[str]) -> str:
        name = found["name"]
        if found["boundary"]:
            return close(0) + found[0]
        if not name or name.startswith("CJK"):
            return found[0]
        if found["edge"] == "begin":
            opened.append(name)
            return found[0]
        return close(len(opened) - 1 - opened[::-1].index(name)) if name in opened else ""

    return _STRUCTURE.sub(step, body)


def with_plain_section(tex: str, line: int | None) -> tuple[str, str] | None:
    """The section that holds the line, or else the first with unbalanced braces, as plain text; and its title."""
    starts = [found.start() for found in _PARTS.finditer(tex, max(tex.find(BEGIN), 0))]
    place = len("\n".join(tex.split("\n")[: line or 0]))
    spans = list(pairwise(starts))
    unbalanced = [(start, end) for start, end in spans if not balanced(COMMENT.sub(r"\1", tex[start:end]))]
    for start, end in [span for span in spans if span[0] < place <= span[1]] + unbalanced:
        part = tex[start:end]
        heading = re.match(r"\s*\\section(\*?)\{([^\n]*?)(?:\}|$)", part, re.MULTILINE)
        if heading:
            title = _plain(heading[2])
            plain = f"\\section{heading[1]}{{{title}}}\n{_plain(part[heading.end() :])}\n\n"
        elif "\\begin{abstract}" in part:
            title, plain = "Abstract", f"\\begin{{abstract}}\n{_plain(part)}\n\\end{{abstract}}"
        else:
            continue
        if plain != part:
            return tex[:start] + plain + tex[end:], title
    return None


def _plain(latex: str) -> str:
    """Text, with only the commands that cannot fail: labels, references, citations and the gate's marks."""
    kept = r"(\\(?:label|ref|cite[pt]?)\{[\w:,.-]+\}|\\ariunverified\{\}|\\[%&#_$,]|\\par\b)"
    latex = re.sub(r"(?<!\\)%.*\n?[ \t]*", "", latex).replace("\\\\", "\n\n").replace("\\times", "×")
    latex = re.sub(
        r"\\(?:includegraphics|input|include|color|begin|end)\*?(?:\[[^\]]*\])?\{[^}]*\}(?:\[\w+\])?", "", latex
    )
    parts = re.split(kept, latex)
    words = (re.sub(r"\\[A-Za-z]+\*?|\\.|[{}$]", "", part.replace("}{", " ").replace("~", " ")) for part in parts)
    return "".join(
        part if at % 2 else escape(text) for at, (part, text) in enumerate(zip(parts, words, strict=True))
    ).strip()
