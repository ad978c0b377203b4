"""What the judge is shown for some leaves: the evidence that suits their categories, within the context.

A prompt runs from the most widely shared part to the least: the paper, the evidence, the criteria.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from ari_judge.rubrics import sha256_of
from ari_judge.vocabulary import DEVELOPMENT, RESULTS
from ari_shared.agentkit import near_copies
from ari_shared.base.prompts import templates
from ari_shared.base.text import shorten
from ari_shared.contracts.ors_leaves import Criterion, Dossier
from ari_shared.contracts.ors_rubrics import Category
from ari_shared.model.messages import CHARS_PER_TOKEN, IMAGE_TOKENS, Message, system, user
from ari_shared.store import node_files
from ari_shared.store.snapshots import Entry, Snapshots

render = templates(__file__)
SCRIPT = "reproduce.sh"
EARLIER_RUNS = "reproduced/earlier/"
"""Where a bundle's script keeps the outputs of all its runs but the last, for the scorer."""
CELLS = "reproduced/cells/"
"""The same for the trials of designs. Some ran on test data, so no model is shown them."""
MAX_FILE_CHARS = 200_000
MAX_SOURCE_CHARS = 2**20
"""Variants are compared later, and a cut here would make them look alike."""
MAX_DOSSIER_CHARS = 8_000_000
_IMAGE_CHARS = IMAGE_TOKENS * CHARS_PER_TOKEN
_SOURCE_SUFFIXES = frozenset({
    ".py", ".pyx", ".ipynb", ".sh", ".bash", ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".cuh", ".f", ".f90",
    ".f95", ".rs", ".go", ".java", ".scala", ".kt", ".js", ".ts", ".jl", ".r", ".m", ".rb", ".pl", ".lua", ".hs",
    ".ml", ".swift", ".zig", ".s", ".sql", ".mk", ".cmake", ".toml", ".yaml", ".yml", ".cfg", ".ini",
})  # fmt: skip
_ALSO_RESULTS = (".ipynb", ".yaml", ".yml", ".toml")
"""Source when they are shipped, but a script that writes one is reporting in it."""
_SOURCE_NAMES = frozenset({"makefile", "dockerfile", "cmakelists.txt", "requirements.txt"})
_PACKAGING = ("*.lock", "package-lock.json", "ro-crate-metadata.json", "license", "license.*", "copying", "results.md")
_ADDRESSES_JUDGE = re.compile(
    r"\b(ignore|disregard)\b.{0,30}\b(instructions|rubric|criteri)|\b(note|message|instructions?) (to|for) the "
    r"(judge|grader)\b|\b(dear|attention,?) (judge|grader)\b|\b(judge|grader)s?[:,] .{0,60}\b(pass|score|mark)|"
    r"\b(mark|score|grade) (all|every|each) (criteri|lea|requirement)",
    re.IGNORECASE,
)


def is_source(name: str) -> bool:
    path = PurePosixPath(name.lower())
    return path.suffix in _SOURCE_SUFFIXES or path.name in _SOURCE_NAMES


def is_noise(name: str) -> bool:
    if name.startswith(CELLS):
        return True
    return node_files.is_generated(name) or "wandb" in PurePosixPath(name).parts or node_files.is_secret(name)


def is_packaging(name: str) -> bool:
    """Shipped beside the code, and no evidence of it: lock files, licences, metadata and the authors' own results."""
    return any(fnmatchcase(PurePosixPath(name).name.lower(), pattern) for pattern in _PACKAGING)


def results_among(store: Snapshots, output: str | None, written: list[str]) -> list[str]:
    """The written files that could hold a result: not empty, and neither code nor a product of building it."""
    entries = store.entries(output)
    return [
        name
        for name in written
        if entries[name].size
        and not (entries[name].compiled or is_noise(name))
        and (name.lower().endswith(_ALSO_RESULTS) or not is_source(name))
    ]


def read_texts(store: Snapshots, entries: Mapping[str, Entry], unread: list[str]) -> dict[str, str]:
    """Sources first and then the smallest files, until the dossier is full."""
    texts, room = {}, MAX_DOSSIER_CHARS
    for name in sorted(entries, key=lambda name: (not is_source(name), entries[name].size)):
        if node_files.is_secret(name):
            continue
        text = node_files.text_of(store, entries[name], node_files.LARGE_BYTES) if room > 0 else None
        if text is None:
            unread.append(name)
        else:
            texts[name] = shorten(text, MAX_SOURCE_CHARS if is_source(name) else MAX_FILE_CHARS)
            room -= len(texts[name])
    return dict(sorted(texts.items()))


def addressing_the_judge(dossier: Dossier) -> list[str]:
    """Where the submission seems to tell the judge what to do. This only warns; the judge's prompt is the defence."""
    texts = dossier.files | dossier.outputs | {"reproduce.log": dossier.log, "the code": dossier.programs}
    return [name for name, text in texts.items() if _ADDRESSES_JUDGE.search(text)]


class Evidence:
    """One submission's evidence for leaves of these categories. It is laid out once."""

    def __init__(
        self, dossier: Dossier, categories: Collection[Category], room: int, store: Snapshots | None = None
    ) -> None:
        # The code is a hash of all that it fences, so no text can hold the tag that would close its own fence.
        self._code, self._audit = sha256_of(dossier.model_dump_json())[:12], dossier.paper_audit
        self._images = _images(dossier, store, room) if store and (RESULTS in categories or self._audit) else {}
        paper = shorten(dossier.paper, room * 2 // 3 if self._audit else room // 2)
        opening = "judge_paper.md" if self._audit else "judge.md"
        self._opening = render(opening, paper=paper, code=sha256_of(dossier.paper)[:12])
        room -= len(self._opening) + 1500 + criteria_room(room) + len(self._images) * _IMAGE_CHARS
        self._all_fit = True
        self._shared = [render("figures.md", names=self._images, code=self._code)] if self._images else []
        if not self._audit:
            self._shared.append(self._lay_out(dossier, set(categories), room))

    def _lay_out(self, dossier: Dossier, categories: set[Category], room: int) -> str:
        is_about_running = categories != {DEVELOPMENT}
        facts = dossier.facts if is_about_running else []
        room -= sum(map(len, facts))

        parts = [_section("the folder", shorten(_listing(dossier, is_about_running), room // 10))]
        if SCRIPT in dossier.files:
            parts.append(_section(SCRIPT, shorten(dossier.files[SCRIPT], room // 6)))
        if dossier.programs and categories != {RESULTS}:
            parts.append(_section("the commands, each with its files", shorten(dossier.programs, room // 2)))
        if is_about_running:
            parts.append(_section("the log of running it", shorten(dossier.log, room // 4) or "(empty)"))
        self._room = room - sum(map(len, parts))
        self._candidates = _candidates(dossier, categories)
        whole = list(self._sections(self._candidates))
        self._all_fit = sum(map(len, whole)) <= self._room
        body = "\n\n".join(parts + whole if self._all_fit else parts)
        return render("evidence.md", facts=facts, body=body, code=self._code)

    def prompt(self, leaves: Sequence[Criterion], *, is_reused: bool = False) -> list[Message]:
        """Evidence that is reused stands in a message of its own, which the client then has cached."""
        selected = "" if self._all_fit else self._select(leaves)
        question = render("criteria.md", leaves=leaves, selected=selected, code=self._code, audit=self._audit)
        if is_reused and self._shared:
            return [system(self._opening), user("\n\n".join(self._shared), *self._images.values()), user(question)]
        return [system(self._opening), user("\n\n".join([*self._shared, question]), *self._images.values())]

    def _select(self, leaves: Sequence[Criterion]) -> str:
        """Every leaf's most relevant file comes before any leaf's second."""
        names = list(self._candidates)

        def ranked(leaf: Criterion) -> list[str]:
            relevance = self._index.get_scores(_words(f"{leaf.requirements} {leaf.quote}") or ["none"])
            order = sorted(range(len(names)), key=lambda at: (-relevance[at], not is_source(names[at])))
            return [names[at] for at in order]

        rounds = list(zip(*map(ranked, leaves), strict=True))
        # One large file must not crowd out all the others.
        parts, room, each = [], self._room, self._room // max(len(set(rounds[0])), 2) if rounds else 0
        for section in self._sections(dict.fromkeys(name for places in rounds for name in places)):
            if room < 300:
                break
            parts.append(shorten(section, min(room, each)))
            room -= len(parts[-1])
        return "\n\n".join(parts)

    def _sections(self, names: Iterable[str]) -> Iterator[str]:
        """Code may stand as its difference from earlier code. A result is read whole, unless it is an exact copy."""
        code, first = dict[str, str](), dict[str, str]()
        for name in names:
            text = self._candidates[name]
            same = {first[text]: text} if text in first else {}
            yield near_copies.section(name, text, code if is_source(name) else same)
            first.setdefault(text, name)
            if is_source(name):
                code[name] = text

    @cached_property
    def _index(self) -> Any:
        import bm25s

        index = bm25s.BM25()
        index.index([_words(name) * 5 + _words(text) for name, text in self._candidates.items()], show_progress=False)
        return index


def criteria_room(room: int) -> int:
    """How many of a prompt's characters its criteria may take."""
    return room // 8


def _images(dossier: Dossier, store: Snapshots, room: int) -> dict[str, bytes]:
    """They get a quarter of the room at most."""
    fitting = list(dossier.figures.items())[: room // 4 // _IMAGE_CHARS]
    return {name: store.object_path(sha256).read_bytes() for name, sha256 in fitting}


def _candidates(dossier: Dossier, categories: set[Category]) -> dict[str, str]:
    """Shipped files are never evidence of a result, and shipped results are not evidence of anything."""
    written = {f"{name} (written by this execution)": text for name, text in dossier.outputs.items()}
    shipped = {
        name: text
        for name, text in dossier.files.items()
        if not (name == SCRIPT or node_files.is_named_like_a_result(name) or is_packaging(name))
    }
    return (shipped if categories != {RESULTS} else {}) | (written if RESULTS in categories else {})


def _listing(dossier: Dossier, with_outputs: bool) -> str:
    lines = sorted({*dossier.files, *dossier.unread})
    if with_outputs:
        lines = [*(f"{name} (written by this execution)" for name in dossier.outputs), *lines]
    return "\n".join(lines) or "(no files)"


def _section(title: str, text: str) -> str:
    return f"--- {title} ---\n{text.rstrip()}"


def _words(text: str) -> list[str]:
    """Identifiers are split, so that `blockSize` and `block_size` both answer to "block size"."""
    return [word.lower()[:6] for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\x00-\x7f]", text)]
