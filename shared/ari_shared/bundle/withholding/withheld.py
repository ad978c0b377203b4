"""The one decision on whether a file of a run may be passed on."""

import re
from functools import cached_property
from pathlib import PurePosixPath

from ari_shared.base.text import readable
from ari_shared.bundle.withholding import programs
from ari_shared.bundle.withholding.policy import globs, read_policy
from ari_shared.bundle.withholding.quotes import Quotes
from ari_shared.contracts.held_out import TEST_FOLDER
from ari_shared.contracts.inputs import Dataset, FileSet, Goal, Inputs
from ari_shared.contracts.nodes import Node
from ari_shared.store import layout, node_files
from ari_shared.store.cells import cells_in
from ari_shared.store.snapshots import Entry
from ari_shared.store.study import Study
from ari_shared.store.workspace import Run

QUOTED_BYTES = 8 * 2**20
"""How much of the data is searched for in other text. Each file's beginning gets a share."""
_PASTED = 3
"""A program with so many pieces of rows has the data pasted in."""
_LICENCE = re.compile(r"(^|/)(LICEN[CS]E|COPYING|NOTICE)(\.txt|\.md)?\Z")


def _contents(
    run: Run, sets: list[FileSet | None], test: FileSet | None
) -> tuple[list[tuple[str, Entry]], list[Dataset]]:
    """Test files are named by their folder in the bundle, so that publishing a file does not publish its stand-in."""
    entries, datasets = list[tuple[str, Entry]](), list[Dataset]()
    for folder, given in [*(("", one) for one in sets), (f"{TEST_FOLDER}/", test)]:
        if given:
            entries += [(folder + name, entry) for name, entry in run.snapshots.entries(given.snapshot).items()]
            datasets += [one.model_copy(update={"name": folder + one.name}) for one in given.datasets]
    return entries, datasets


class Withheld:
    """The user's files stay behind unless they are the study's code, or `publish.data` names them."""

    def __init__(self, run: Run) -> None:
        self._run, self._study, self._policy = run, Study(run), read_policy(run)
        none = Inputs(goal=Goal(text="", title=""), provided=FileSet())  # ARI 0.9 kept no record of them
        self._inputs = inputs = run.read_optional(layout.INPUTS, Inputs) or none
        self._named = globs(form for one in self._policy.data for form in (one, f"{one.rstrip('/')}/*"))
        # Of a repository only the change is shipped, which `publish.repository` decides on.
        baseline = None if inputs.repository else inputs.baseline
        test = inputs.test
        seen, seen_datasets = _contents(run, [inputs.provided, baseline], test.given if test else None)
        self._scorer, hidden_datasets = _contents(run, [inputs.scorer], test.scorer if test else None)
        self._given, self._mounted = seen, [one for one in seen_datasets if not self._named.match(one.name)]
        held_out = [one for one in hidden_datasets if not self._named.match(one.name)]
        self.datasets = [*self._mounted, *held_out]
        self.sizes = {entry.size for _, entry in [*self._given, *self._scorer]} | {one.size for one in self.datasets}
        """A file of another size is no copy, and need not be hashed."""

    def __call__(self, name: str, entry: Entry) -> bool:
        """For a file of the user's or of a node, under the name that a job sees."""
        if entry.sha256 in self.hashes:
            return True
        if not entry.size or entry.sha256 in self._public or self._named.match(name):
            return False
        if name in self._seen_names:  # edited
            return True
        if self._study.meta.supplied:  # every file is the user's
            return self._is_data(name, entry)
        if not self._seen or entry.compiled:
            return False
        if (text := self._text(entry)) is not None and programs.is_program(name, text):
            made = programs.is_table(text) and entry.sha256 in self._computed
            return made or self.quotes.rows_in(text) >= _PASTED
        return entry.sha256 in self._computed or self.quotes.rows_in(text or "") > 0

    @cached_property
    def hashes(self) -> set[str]:
        """Of the user's own files that stay behind, whatever a copy is called."""
        own = {entry.sha256 for _, entry in [*self._given, *self._scorer] if entry.size}
        return (own - self._public) | {one.sha256 for one in self.datasets}

    @cached_property
    def has_data(self) -> bool:
        """Whether a job could read withheld data, and so print it in any form."""
        return bool(self._seen or self._data or self.datasets)

    def is_users(self, name: str, entry: Entry) -> bool:
        """False for a withheld file that a node made, which its command may well make again."""
        return entry.sha256 in self.hashes or name in self._seen_names

    @cached_property
    def quotes(self) -> Quotes:
        paths = {self._run.snapshots.object_path(entry.sha256): name for name, entry in self._data}
        for one in self.datasets:
            source = self._run.checkpoint / one.source
            members = [path for path, _ in zip(source.rglob("*"), range(1000), strict=False)]
            paths |= {path: path.name for path in [source, *members] if path.is_file()}
        texts, room = dict[str, str](), QUOTED_BYTES
        for at, path in enumerate(sorted(paths, key=lambda path: (path.stat().st_size, path))):
            with path.open("rb") as file:
                head = file.read(room // (len(paths) - at))
            room -= len(head)
            is_cited = paths[path].lower().endswith((".bib", ".pdf"))  # the paper prints its references
            if not is_cited and "\0" not in (text := readable(head)):
                texts[f"{at}/{paths[path]}"] = text
        shown = [self._text(entry) or "" for _, entry in self._given if entry.sha256 in self._public]
        metrics = [name for node in self._measured for name in node.values]
        return Quotes(texts, "\n".join([self._inputs.goal.text, *shown, *metrics]))

    @cached_property
    def _public(self) -> set[str]:
        offered = [*self._given, *(self._scorer if self._policy.scorer else [])]
        return {
            entry.sha256
            for name, entry in offered
            if self._named.match(name) or _LICENCE.search(name) or (name in self._code and self._text(entry))
        }

    @cached_property
    def _seen_names(self) -> set[str]:
        return {name for name, entry in self._given if entry.sha256 in self.hashes}

    @property
    def _seen(self) -> bool:
        return bool(self._seen_names or self._mounted)

    @cached_property
    def _data(self) -> list[tuple[str, Entry]]:
        """What is withheld, less program text, whose lines any program may share."""
        withheld = [(name, entry) for name, entry in [*self._given, *self._scorer] if entry.sha256 in self.hashes]
        return [(name, entry) for name, entry in withheld if self._is_data(name, entry)]

    def _is_data(self, name: str, entry: Entry) -> bool:
        text = self._text(entry)
        return text is None or not programs.is_program(name, text) or programs.is_table(text)

    @cached_property
    def _measured(self) -> list[Node]:
        return [node for node in (self._study.baseline, self._study.best) if node] if self._study.has_nodes else []

    @cached_property
    def _code(self) -> set[str]:
        goal, store = self._inputs.goal, self._run.snapshots
        recipes = [node.measurement.recipe for node in self._measured if node.measurement]
        recipes += [cell.recipe for cell in cells_in(self._study).values()] if self._measured else []
        commands = [one.command for one in [goal.baseline, goal.evaluation, *recipes] if one]
        users = {*self._given, *self._scorer}
        hashes, names = {entry.sha256 for _, entry in users}, {name for name, _ in users}
        written = {
            pair
            for snapshot in {one.snapshot for one in recipes}
            for pair in self._study.own(store.entries(snapshot)).items()
            if pair[1].sha256 not in hashes
        }
        texts: dict[str, str] = {}
        for name, entry in sorted(users | written, key=lambda pair: (pair[0], pair[1].sha256)):
            could_be = programs.is_program(name) or not PurePosixPath(name).suffix
            if could_be and (text := self._text(entry)) and programs.is_program(name, text):
                texts[name] = f"{texts.get(name, '')}\n{text}"
        stated = goal.baseline.files if goal.baseline else []
        return programs.reached(texts, [*commands, *stated], texts.keys() - names)

    @cached_property
    def _computed(self) -> set[str]:
        """The hashes of what jobs wrote, less text that stood in the command."""
        found, entries = set[str](), self._run.snapshots.entries_if_kept
        for receipt in self._study.receipts():
            if receipt.request.purpose == "reproduce":
                continue
            before, command = entries(receipt.request.snapshot), receipt.request.command
            had = {entry.sha256 for entry in before.values()}
            for entry in entries(receipt.output).values():
                if entry.sha256 not in had:
                    typed = entry.size <= len(command) and (text := self._text(entry)) and text.strip() in command
                    found.update([] if typed else [entry.sha256])
        return found

    def _text(self, entry: Entry) -> str | None:
        store = self._run.snapshots
        return node_files.text_of(store, entry) if store.object_path(entry.sha256).exists() else None
