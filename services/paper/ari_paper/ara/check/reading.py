"""An ARA's files, the blocks and fields in its Markdown, and what was found wrong with them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ari_shared.base.errors import BadInput
from ari_shared.base.operations import Data
from ari_shared.base.text import read_text
from ari_shared.base.yaml_files import parse_yaml

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_FIELD = re.compile(r"\s*(?:[-*+]\s+)?\*\*([^*:]+?)\s*(?::\*\*|\*\*\s*:)\s*(.*)")
_TABLE_RULE = re.compile(r"(?=.*\|)[\s|]*:?-[\s|:-]*")


class Finding(Data):
    severity: Literal["error", "warning"]
    file: str
    line: int
    rule: str
    message: str


@dataclass
class Field:
    line: int
    value: str


@dataclass
class Block:
    """A heading, and the bold fields under it."""

    line: int
    level: int
    title: str
    fields: dict[str, Field] = field(default_factory=dict)

    def get(self, *names: str) -> Field | None:
        return next((self.fields[name.lower()] for name in names if name.lower() in self.fields), None)


class Page:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.lines = _outside_code(text)
        self.blocks = [Block(1, 0, "")]
        current: Field | None = None
        for number, line in self.lines:
            if heading := _HEADING.fullmatch(line):
                self.blocks.append(Block(number, len(heading[1]), heading[2].strip()))
                current = None
            elif found := _FIELD.fullmatch(line):
                if current and line.startswith("  "):  # a part of the field above
                    current.value += "\n" + line
                else:
                    current = self.blocks[-1].fields.setdefault(found[1].lower(), Field(number, found[2].strip()))
            elif current and (line.startswith((" ", "\t")) or (line and not current.value.strip())):
                current.value += "\n" + line

    @property
    def has_table(self) -> bool:
        return any(_TABLE_RULE.fullmatch(line) for _, line in self.lines)

    def get(self, name: str) -> Field | None:
        return next(filter(None, (block.get(name) for block in self.blocks)), None)


def _outside_code(text: str) -> list[tuple[int, str]]:
    lines, fence = [], ""
    for number, line in enumerate(text.split("\n"), 1):
        marker = found[1] if (found := _FENCE.match(line)) else ""
        if not fence and not marker:
            lines.append((number, line))
        elif not fence or marker.startswith(fence):
            fence = "" if fence else marker
    return lines


def ids_in(text: str, prefix: str) -> list[str]:
    return re.findall(rf"(?<![\w-]){prefix}\d+(?!\w)", text, re.ASCII)


def plain_id(name: str) -> str:
    """`C1` and `C01` are one."""
    return re.sub(r"(?<=\D)0+(?=\d)", "", name)


class Artifact:
    """Links are never followed, so a stranger's ARA cannot have another file quoted in a finding."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.findings: list[Finding] = []
        self.files: set[str] = set()
        self._pages: dict[str, Page | None] = {}
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
            for path in (Path(folder, name) for name in [*names, *folders]):
                name = path.relative_to(root).as_posix()
                if path.is_symlink() or not (path.is_file() or path.is_dir()):
                    self.warn(name, 1, "not-a-file", "a link or a special file, which is not read")
                elif path.is_file():
                    self.files.add(name)

    def error(self, file: str, line: int, rule: str, message: str) -> None:
        self.findings.append(Finding(severity="error", file=file, line=line, rule=rule, message=message))

    def warn(self, file: str, line: int, rule: str, message: str) -> None:
        self.findings.append(Finding(severity="warning", file=file, line=line, rule=rule, message=message))

    def under(self, folder: str) -> list[str]:
        return sorted(name for name in self.files if name.startswith(folder))

    def page(self, name: str) -> Page | None:
        if name in self.files and name not in self._pages:
            try:
                self._pages[name] = Page(name, read_text(self.root / name))
            except BadInput as error:
                self._pages[name] = None
                self.error(name, 1, "unreadable", str(error).replace(str(self.root / name), "it"))
        return self._pages.get(name)

    def mapping(self, name: str, text: str, first_line: int = 1) -> dict[str, object] | None:
        try:
            return parse_yaml(text, "it")
        except BadInput as error:
            placed = re.match(r"it:(\d+): (.*)", str(error), re.DOTALL)
            line, problem = (int(placed[1]), placed[2]) if placed else (1, str(error))
            self.error(name, first_line + line - 1, "invalid-yaml", problem)
            return None
