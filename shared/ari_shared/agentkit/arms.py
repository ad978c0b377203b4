"""The code of several arms, for one prompt. Each text stands once, and its versions and near copies as differences."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from heapq import nsmallest
from pathlib import PurePosixPath

from ari_shared.agentkit import near_copies, showing, source_map
from ari_shared.base.text import shorten
from ari_shared.contracts.designs import Design
from ari_shared.contracts.trials import Recipe
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study

Arm = tuple[str, Recipe]
"""What to call it, and what it runs."""
WHOLE_BYTES = 16_000
"""Of a longer file of the user's, as of any file of a repository, only a change is shown."""
MOST_DATA_FILES = 8


class _Need(IntEnum):
    """The order in which parts get room."""

    HEADING = 0
    CHANGE = 1
    GIVEN = 2
    DATA = 3


@dataclass(frozen=True)
class _Part:
    need: _Need
    name: str
    text: str


def code_of_arms(study: Study, arms: Iterable[Arm], room: int, only: Container[str] | None = None) -> str:
    """In about `room` characters. `only` has the hashes of the files that may be shown, beside the repository's."""
    reader = _Reader(study, only)
    parts = [part for label, recipe in arms for part in reader.read(label, recipe)]
    order = sorted(range(len(parts)), key=lambda at: parts[at].need)
    texts = showing.shares(order, lambda at: parts[at].text, room)
    unshown = [parts[at].name for at in order if at not in texts]
    return "\n".join([*(texts[at] for at in sorted(texts)), *showing.not_shown(unshown)])


def arms_of(design: Design) -> Iterator[Arm]:
    """Its harness, and its levels that bring files of their own."""
    if design.recipe:
        yield f"The program of {design.name}", design.recipe
    yield from ((level.name, level.recipe) for level in design.treatment.levels if level.recipe)


def once_each(arms: Iterable[Arm]) -> list[Arm]:
    """Of those that run the same command on the same files, the first."""
    first: dict[tuple[str | None, str], Arm] = {}
    for label, recipe in arms:
        first.setdefault((recipe.snapshot, recipe.command), (label, recipe))
    return list(first.values())


class _Reader:
    """Remembers what the model has been shown."""

    def __init__(self, study: Study, only: Container[str] | None) -> None:
        self._study, self._store, self._only = study, study.run.snapshots, only
        self._user = "the repository" if study.inputs.repository else "the user's files"
        self._versions = defaultdict[str, dict[Entry, str]](dict)
        """By file, each version so far and the first arm that had it."""
        self._programs = dict[tuple[str, Entry], str]()
        """The same, of programs."""

    def read(self, label: str, recipe: Recipe) -> list[_Part]:
        study, command, held = self._study, recipe.command, self._store.entries(recipe.snapshot)
        own = {name: one for name, one in study.own(held).items() if self._may_show(one)}
        entries = own | {name: held[name] for name in source_map.harness_of(study, command) if name in held}
        entries = {name: one for name, one in entries.items() if not name.endswith(".bib")}
        parts, notes, data = list[_Part](), defaultdict[str, list[str]](list), 0
        for name in showing.in_order(entries, command):
            entry, is_given = entries[name], entries[name] == study.given_files.get(name)
            if owner := self._versions[name].get(entry):
                notes[f"As in {owner}"] += [] if is_given else [name]
                continue
            part = self._part(name, entry, command)
            data += part.need == _Need.DATA
            if part.need == _Need.DATA and data > MOST_DATA_FILES:
                notes["More data"].append(name)
            else:
                parts.append(part)
            self._versions[name][entry] = label
            if showing.is_program(name, entry, command):
                self._programs[name, entry] = label
        notes["Deleted"] = sorted(study.repository_files.keys() - held.keys())
        heading = [f"## {label}: `{command}`" if command else f"## {label}"]
        heading += [f"{note}: {showing.named(names)}" for note, names in notes.items() if names]
        return [_Part(_Need.HEADING, label, "\n".join(heading)), *parts]

    def _part(self, name: str, entry: Entry, command: str) -> _Part:
        """The shortest way to say what the file holds."""
        given, is_program = self._study.given_files.get(name), showing.is_program(name, entry, command)
        known = {owner: (name, old) for old, owner in self._versions[name].items()}
        if given and given != entry and self._is_taken_as_read(given):
            known = {self._user: (name, given)} | known
        if is_program:
            known |= self._possible_originals(name, entry)
        text = self._section(name, entry, known)
        if is_program:
            return _Part(_Need.GIVEN if entry == given else _Need.CHANGE, name, text)
        return _Part(_Need.CHANGE if known else _Need.DATA, name, shorten(text, showing.DATA_DIFF_CHARS))

    def _may_show(self, entry: Entry) -> bool:
        return self._only is None or entry.sha256 in self._only

    def _is_taken_as_read(self, given: Entry) -> bool:
        return bool(self._study.inputs.repository) or given.size > WHOLE_BYTES

    def _possible_originals(self, name: str, entry: Entry) -> dict[str, tuple[str, Entry]]:
        """Programs under other names. One of the user's is never told as a change to what was made from it."""
        study, path = self._study, PurePosixPath(name)
        shown = {f"{other} of {owner}": (other, one) for (other, one), owner in self._programs.items() if other != name}
        if entry == study.given_files.get(name):
            return {title: (other, one) for title, (other, one) in shown.items() if one == study.given_files.get(other)}
        users = [
            (other, one)
            for other, one in study.given_files.items()
            if other != name and other.endswith(path.suffix) and entry.size / 2 < one.size < entry.size * 2
            if self._is_taken_as_read(one) and showing.is_program(other, one)
            if other in study.repository_files or self._may_show(one)  # a diff quotes the lines that it removes
        ]
        likeliest = nsmallest(
            near_copies.MOST_COMPARED,
            users,
            key=lambda pair: (
                pair[1] != entry,
                PurePosixPath(pair[0]).name != path.name,
                abs(pair[1].size - entry.size),
            ),
        )
        owners = {other: "repository" if other in study.repository_files else "user" for other, _ in likeliest}
        return {f"the {owners[other]}'s {other}": (other, one) for other, one in likeliest} | shown

    def _section(self, name: str, entry: Entry, known: dict[str, tuple[str, Entry]]) -> str:
        """Data, of which only the first lines are shown otherwise, is given as a diff only if that is shorter still."""
        whole = f"--- {name} ---\n{showing.content(self._store, name, entry)}"
        if (text := showing.text_of_file(self._store, name, entry)) is None:
            return whole
        texts = {title: old for title, file in known.items() if (old := showing.text_of_file(self._store, *file))}
        return min(whole, near_copies.section(name, text, texts), key=len)
