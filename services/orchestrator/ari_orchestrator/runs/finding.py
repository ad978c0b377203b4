"""From the names in a goal, its commands and its code, to files."""

import glob
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.text import suggestion
from ari_shared.store import node_files
from ari_shared.store.snapshots import relative_path

Sources = dict[str, Path]
"""By the name that a job sees."""
MAX_CODE_BYTES = 2**20
_WORD = re.compile(r"[\w./+~-]{1,200}")
_IMPORT = re.compile(r"^[ \t]*(?:from +(\.*)([\w.]*) +import +(\([^)]*\)|.*)|import +(.*))", re.MULTILINE)


@dataclass(frozen=True)
class Finder:
    base: Path
    """The goal's folder."""
    uploads: Sequence[Path] = ()
    confined: bool = False
    """Nothing outside the goal's folder may be named."""
    optional: Sequence[Path] = ()
    """Uploads that reach jobs only if the goal asks for them."""

    def listed(self, names: Sequence[str], unless_named: Collection[Path] = ()) -> Sources:
        """What lies in the goal's folder keeps its path from there. Anything else gets its base name.

        The folder itself stands for what it holds, except `unless_named`.
        """
        sources: Sources = {}
        for name in names:
            for seen_as, path in self._unpacked(self._matches(name), unless_named):
                seen_as = relative_path(unicodedata.normalize("NFC", seen_as))
                if sources.setdefault(seen_as, path.resolve()) != path.resolve():
                    raise BadInput(f"two files are both called {seen_as}; move one into the goal's folder")
        return sources

    def _unpacked(self, matches: list[tuple[str, Path]], left_out: Collection[Path]) -> Iterator[tuple[str, Path]]:
        base = self.base.resolve()
        for name, path in matches:
            yield from self._contents(left_out) if path.resolve() == base else [(name, path)]

    def _contents(self, left_out: Collection[Path]) -> Iterator[tuple[str, Path]]:
        for path in sorted(self.base.iterdir()):
            is_a_tools = path.name == "__pycache__" or node_files.is_a_tools(f"{path.name}/file")
            if is_a_tools or not (path.is_file() or path.is_dir()) or not self._is_allowed(path):
                continue
            if path.resolve() not in left_out and not self.base.resolve().is_relative_to(path.resolve()):
                yield path.name, path

    def _matches(self, name: str) -> list[tuple[str, Path]]:
        forms = os.path.expanduser(name), name.replace("\\", "/")  # as written, as on Windows, and as macOS has accents
        spellings = [self.base / form for form in (*forms, *(unicodedata.normalize("NFD", form) for form in forms))]
        if not all(map(self._is_allowed, spellings)):
            raise BadInput(f"{name} is not among the uploaded files")
        found = [path for path in spellings if os.path.exists(path)][:1]
        top, _, rest = name.partition("/")
        uploaded = [path / rest for path in self.uploads if path.name == top and ".." not in rest.split("/")]
        if not found and uploaded and os.path.exists(uploaded[0]):
            return [(name.rstrip("/"), uploaded[0])]
        found = found or [self.base / match for match in sorted(glob.glob(forms[0], root_dir=self.base))]
        if not found:
            folder = spellings[0].parent
            nearby = os.listdir(folder) if os.path.isdir(folder) else []
            raise NotFound(f"the goal names {name}, which is not in {folder}{suggestion(spellings[0].name, nearby)}")
        paths = (Path(os.path.abspath(path)) for path in found if self._is_allowed(path))
        return [(self._inner_name(path) or path.name, path) for path in paths]

    def place(self, name: str) -> Path:
        return (self.base / os.path.expanduser(name)).resolve()

    def _is_allowed(self, path: Path) -> bool:
        return not self.confined or Path(os.path.realpath(path)).is_relative_to(self.base.resolve())

    def _inner_name(self, path: Path) -> str | None:
        path, base = Path(os.path.abspath(path)), Path(os.path.abspath(self.base))
        return path.relative_to(base).as_posix() if path != base and path.is_relative_to(base) else None

    def _existing(self, paths: list[Path]) -> Sources:
        names = ((self._inner_name(path), path) for path in paths if os.path.exists(path) and self._is_allowed(path))
        return {name: path.resolve() for name, path in names if name and not node_files.is_secret(name)}

    def in_command(self, command: str) -> Sources:
        """The files and folders of the goal's folder that it names."""
        entered = re.findall(r"""(?:\bcd|\s-C) +["']?([\w./-]+)""", command)
        words = [*_WORD.findall(command), *re.findall(r"""["']([^"'\n]{1,200})["']""", command)]
        words += ["Makefile", "makefile"] if "make" in words else []
        for module in re.findall(r"\s-m +(\w[\w.]*)", command):
            words += _module_files(module, "__main__.py")
        folders = [self.base, *(self.base / folder for folder in entered)]
        return self._existing([folder / word for folder in folders for word in words if word[0] != "/"])

    def needed_by(self, sources: Sources) -> Sources:
        """The code that these programs import, include or run, and so on. Data is never taken unasked."""
        found, waiting = dict[str, Path](), list(sources.items())
        roots = [self.base, *((self.base / name).parent for name in sources)]
        while waiting:
            name, path = waiting.pop()
            folder, code = (self.base / name).parent, code_of(name, path)
            if name.endswith(".py"):
                paths = list(_imported(code, folder, roots))
            else:
                paths = [root / word for word in words_of(code) for root in (folder, self.base)]
            for other, source in self._existing(paths).items():
                if other not in sources | found and node_files.PROGRAM.search(other) and source.is_file():
                    found[other] = source
                    waiting.append((other, source))
        return found

    def mentioned(self, text: str) -> Sources:
        """What exists of the words that look like paths. Folders outside the goal's count, for a repository."""
        words = [word.rstrip(".") for word in re.findall(_WORD.pattern, text, re.ASCII) + _WORD.findall(text)]
        names = [word for word in words if re.search(r"\w[./]|[./]\w", word)]
        names += re.findall(r"`([^`\n\0]{1,200})`", text) + re.findall(r"(\w+)\W{0,2} (?:folder|directory)", text)
        found: Sources = {}
        for name in dict.fromkeys(name for name in names if not re.search(r"[*?\[]|^[./~]*$", name)):
            if self._is_allowed(path := self.base / os.path.expanduser(name)) and os.path.exists(path):
                found[self._inner_name(path) or name] = path.resolve()
        return {name: path for name, path in found.items() if not node_files.is_meta(name)}


def is_code(name: str) -> bool:
    return bool(node_files.PROGRAM.search(name)) or Path(name).name.lower() == "makefile"


def code_of(name: str, path: Path) -> str:
    """Empty for anything else."""
    if not is_code(name) or not path.is_file() or path.stat().st_size > MAX_CODE_BYTES:
        return ""
    data = path.read_bytes()
    return "" if b"\0" in data else data.decode(errors="replace")


def words_of(code: str) -> set[str]:
    return {word.removeprefix("./") for word in _WORD.findall(code) if "." in word and word[0] != "/"}


def _imported(code: str, folder: Path, roots: list[Path]) -> Iterator[Path]:
    for dots, package, members, plain in _IMPORT.findall(code):
        names = re.findall(r"(?:^|[,(])\s*([\w.]+)", re.sub("#.*", "", members or plain))
        modules = [package, *(f"{package}.{name}" for name in names)] if members else names
        for root in [folder.joinpath(*[".."] * (len(dots) - 1))] if dots else {folder, *roots}:
            yield from (root / file for module in modules for file in _module_files(module, "__init__.py"))


def _module_files(module: str, in_package: str) -> list[str]:
    parts = [part for part in module.split(".") if part]
    packages = ["/".join([*parts[:count], "__init__.py"]) for count in range(1, len(parts) + 1)]
    return [*packages, "/".join(parts) + ".py", "/".join([*parts, in_package])] if parts else []
