"""The code of several arms, for one prompt. Each text stands once, and other versions of it as differences."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from ari_shared.agentkit import showing, source_map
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


class _Reader:
    """Remembers what the model has been shown."""

    def __init__(self, study: Study, only: Container[str] | None) -> None:
        self._study, self._store, self._only = study, study.run.snapshots, only
        self._user = "the repository" if study.inputs.repository else "the user's files"
        self._originals = {entry.sha256: name for name, entry in study.repository_files.items() if entry.size}
        self._versions = defaultdict[str, dict[Entry, str]](dict)
        """By file, each version so far and the first arm that had it."""

    def read(self, label: str, recipe: Recipe) -> list[_Part]:
        study, command, held = self._study, recipe.command, self._store.entries(recipe.snapshot)
        own = {name: one for name, one in study.own(held).items() if self._only is None or one.sha256 in self._only}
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
        notes["Deleted"] = sorted(study.repository_files.keys() - held.keys())
        heading = [f"## {label}: `{command}`" if command else f"## {label}"]
        heading += [f"{note}: {showing.named(names)}" for note, names in notes.items() if names]
        return [_Part(_Need.HEADING, label, "\n".join(heading)), *parts]

    def _part(self, name: str, entry: Entry, command: str) -> _Part:
        """The shortest way to say what the file holds."""
        given, earlier = self._study.given_files.get(name), dict(self._versions[name])
        if given and given != entry and (self._study.inputs.repository or given.size > WHOLE_BYTES):
            earlier = {given: self._user} | earlier
        forms = [f"--- {name} ---\n{showing.content(self._store, name, entry)}"]
        if given != entry and (original := self._originals.get(entry.sha256)):
            forms.append(f"--- {name} is a copy of the repository's {original} ---")
        forms += [
            f"--- {name}, against {owner} ---\n{lines}"
            for old, owner in earlier.items()
            if (lines := showing.hunks(self._store, name, old, entry))
        ]
        text = min(forms, key=len)
        if showing.is_program(name, entry, command):
            return _Part(_Need.GIVEN if entry == given else _Need.CHANGE, name, text)
        return _Part(_Need.CHANGE if earlier else _Need.DATA, name, shorten(text, showing.DATA_DIFF_CHARS))
