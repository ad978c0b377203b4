"""The values that a goal's lines hold: commands, paths and lists of them."""

import re

from ari_shared.science.outline import Line, plain, spans

MOST_ITEMS = 2000
_FILE = r"\S*\w\.[A-Za-z]\w{0,9}|\S+/"
_SHELLS = ("", "sh", "bash", "shell", "console", "zsh")
_REMARK = r"\s+(?:[-–—]{1,2}|#|->|→)\s|[:：]\s|：|\s+\((?![^()]*\)\S)|（|\s{2,}|\t"
"""What parts a name from the words about it. The brackets of `data (1).csv` are part of the name."""
_AFTER_COMMAND = r"""(?<![&|;])\s(?:\([\w ,.~-]*\)\.?|[#–—]\s[^'"]*|-\s[a-z]+ [\w ,.]+)$|, (?:which|it) [^'"]*$"""
_QUOTED = re.compile(r"""["“'‘]([^"”'’]+)["”'’](?:\W.*)?""")


def labelled(lines: list[Line], labels: str) -> list[list[Line]]:
    """Each line with such a label, and the list or the block that follows it when it has no value of its own."""
    found = []
    for at, line in enumerate(lines):
        if line.label and re.fullmatch(labels, line.label):
            found.append([Line(line.value)] if line.value else _below(line, lines[at + 1 : at + MOST_ITEMS]))
    return [one for one in found if one]


def _below(line: Line, rest: list[Line]) -> list[Line]:
    inside = []
    for one in rest:
        if one.depth <= line.depth:
            break
        inside.append(one)
    return inside or [one for one in rest[:1] if one.code is not None or one.source.startswith("`")]


def value_of(lines: list[Line], labels: str) -> str | None:
    return next((name_in(found[0].source) for found in labelled(lines, labels)), None)


def command_of(lines: list[Line], labels: str) -> str | None:
    """The items of a list run one after another."""
    for first, *rest in labelled(lines, labels):
        beside = (one for one in rest if first.listed and one.listed and one.depth == first.depth)
        steps = [one for one in beside if one.source.startswith("`") or not ("`" in first.source or one.label)]
        return None if is_nothing(first.source) else " && ".join(map(command_in, [first, *filter(_is_step, steps)]))
    return None


def _is_step(line: Line) -> bool:
    """A sentence, a file or an option in that list is a remark on the command."""
    is_sentence = re.match(r"(?!Rscript)[A-Z][a-z]* |[^`]*\w\.$", line.source)
    return not (is_sentence or re.fullmatch(rf"-.*|(?!\.*/)(?:{_FILE})", command_in(line)))


def command_in(line: Line) -> str:
    """What is in backticks, if the line starts with them or they hold a command's words; else all of it."""
    if line.code is not None:
        prompted = re.findall(r"(?m)^\$ (.*)", line.source)
        return "\n".join(prompted) or line.source.strip()
    source = line.source.strip()
    if re.match(r"[*_]*`", source):
        source = re.sub(r"`,? +(?:and then|then|followed by|and|&&) +`", " && ", source)
        return next((text for text, _ in spans(source)), "").strip().removeprefix("$ ")
    quoted = re.fullmatch(r"""["“]([^"“”]+)["”]\.?|\*\*(.+)\*\*|[^`$=|;]*`([^`]+)`[^`]*""", source)
    command = next(filter(None, quoted.groups())) if quoted else re.sub(_AFTER_COMMAND, "", source)
    command = command.translate(str.maketrans("“”‘’", "\"\"''")).strip().removeprefix("$ ")
    return re.sub(r"(?<=\w)\.$", "", command)


def is_shell(line: Line) -> bool:
    return line.code in _SHELLS


def name_in(source: str) -> str:
    """The name that a line starts with. Markup is no part of it, but a pattern's stars and `__init__.py` are."""
    source = source.strip()
    pieces = spans(source) if re.match(r"[*_]*[`\[<]|(\*\*?|__?)[^\s*_/.][^*]*\1(?!\S*[\w*])", source) else []
    if pieces and pieces[0][1]:
        return pieces[0][0].strip().removesuffix(":")
    if quoted := _QUOTED.fullmatch(source):
        return quoted[1]
    name = re.split(_REMARK, source)[0].replace("\\_", "_").rstrip(",;:。")
    return re.sub(r"(?<=\w)\.$", "", name)


def names_in(source: str) -> list[str]:
    """`a, b and c`. In a line that starts with a name in backticks, what follows the last of them is a remark."""
    parts = re.split(r"(?:\s*[,、，;]\s*(?:and\s+)?|\s+and\s+)(?=(?:[^`]*`[^`]*`)*[^`]*$)(?![^()]*\))", source.strip())
    found: list[str] = []
    for part in filter(None, parts):
        if found and source.startswith("`") and not (part.startswith("`") or re.fullmatch(_FILE, name_in(part))):
            break
        found.append(name_in(part))
        if re.search(r"\s[-–—#]\s|[:：]\s", part):
            break
    return [name for name in found if name]


def files_in(line: Line) -> list[str]:
    """Those that an entry starts with, or that follow its label. A sentence gives none: it may say to leave one out."""
    after_label = names_in(line.value) if line.label and not re.fullmatch(_FILE, name_in(line.source)) else []
    if after_label and all(re.fullmatch(_FILE, name) for name in after_label):
        return after_label
    if (names := names_in(line.source)) and all(map(is_path, names)):
        return names
    if first := re.match(rf"({_FILE}),? ", plain(line.source)):
        return [first[1]]
    name = name_in(line.source)
    return [name] if line.listed and name and (is_path(name) or len(name.split()) <= 3) else []


def listed_names(lines: list[Line], labels: str) -> list[str]:
    entries = (line for found in labelled(lines, labels) for line in items(found) if not is_nothing(line.source))
    return [name for line in entries for part in names_in(line.source) for name in files_in(Line(part)) or [part]]


def items(lines: list[Line]) -> list[Line]:
    """The entries of a section. Beside a list, other lines are its introduction."""
    rows = [
        Line(row.strip().removeprefix("- "), listed=True)
        for line in lines
        if line.code is not None
        for row in line.source.split("\n")
    ]
    listed = [line for line in lines if line.listed] or rows or lines
    return [line for line in listed if line.source and not line.source.startswith("#")]


def is_path(name: str) -> bool:
    """By its shape: one word, or words that end as a file's name does."""
    return bool(re.fullmatch(r"\S+|.*(\.[A-Za-z]\w{0,9}|/)|[~./].*", name))


def is_nothing(source: str) -> bool:
    return plain(source).lower().strip("().") in ("none", "n/a", "-", "tbd", "なし", "无")
