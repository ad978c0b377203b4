"""Finding the files that a goal names, and freezing them into the checkpoint."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from ari_orchestrator.runs.finding import Finder, Sources, code_of
from ari_shared.base.errors import BadInput
from ari_shared.contracts.inputs import Dataset, FileSet, Goal, HeldOut, Inputs
from ari_shared.science.plans import trial_words
from ari_shared.store import layout, node_files
from ari_shared.store.datasets import content_hash, dataset_members
from ari_shared.store.snapshots import Entry, relative_path
from ari_shared.store.workspace import Run

MAX_COPIED_FILES = 1000
"""A folder with more files than this is mounted, like a large file."""
MAX_NAMED = 5
MAX_MOUNTS = 200
"""Each mount slows every job's start, so more large uploads than this are mounted as their one folder."""


@dataclass
class Located:
    provided: Sources = field(default_factory=dict)
    baseline: Sources = field(default_factory=dict)
    scorer: Sources = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    mounted: set[str] = field(default_factory=set)
    """Uploads that are small, but too large together to be copied for each job."""
    shared_with_scorer: list[str] = field(default_factory=list)
    """Helpers that both the baseline and the scorer import, so that no node may change them."""
    test: Sources = field(default_factory=dict)
    """By the name of what each stands in for."""
    scorers_tests: set[str] = field(default_factory=set)
    """Those of them that only the scorer gets."""

    @property
    def sources(self) -> list[Path]:
        return [path for one in (self.provided, self.baseline, self.scorer, self.test) for path in one.values()]


def locate(goal: Goal, finder: Finder, own: Collection[Path] = ()) -> Located:
    """A listed folder does not bring ARI's `own` files, among which are earlier runs' test data and answers."""
    apart = {*map(Path.resolve, own), finder.place(layout.GOAL), finder.place(layout.UPLOADS)}
    scorer = finder.listed([*(goal.evaluation.files if goal.evaluation else []), *goal.answers], apart)
    apart |= set(scorer.values())
    found = Located(
        provided=finder.listed(goal.provided_files, apart),
        baseline=finder.listed(goal.baseline.files if goal.baseline else [], apart),
        scorer=scorer,
    )
    _flatten(found, goal, finder)
    _add_code(found, goal, finder)
    held_out = [path for path in found.scorer.values() if path not in found.provided.values()]
    final = list(finder.listed(goal.test_files).values())
    if "baseline" in goal.inferred:
        found.baseline = _without(found.baseline, [path for path in held_out if path not in found.baseline.values()])
    if "provided_files" in goal.inferred:
        found.provided = _without(found.provided, [*held_out, *final])
    if not goal.repository:
        named = finder.in_command(trial_words(goal))
        taken = [*held_out, *final, *found.baseline.values(), *found.provided.values()]
        found.provided |= _without(named | finder.needed_by(named), taken)
    _add_uploads(found, finder.uploads, [*held_out, *final, *(path.resolve() for path in finder.optional)])
    named_inside = {folder for path in found.sources for folder in (path, *path.parents)}
    ours = [path for path in map(Path.resolve, own) if path.exists() and path not in named_inside]
    found.provided, found.baseline = _without(found.provided, ours), _without(found.baseline, ours)
    for sources in (found.provided, found.baseline):
        for name in [name for name in sources if node_files.is_meta(name)]:
            found.left_out.append(name)
            del sources[name]
        given = found.provided | sources
        for name, path in list(sources.items()):  # a folder brings it, and one thing must not be mounted in another
            if any(
                given.get(str(folder)) == home
                for folder, home in zip(PurePosixPath(name).parents, path.parents, strict=False)
            ):
                del sources[name]
    for name, folder in (found.provided | found.baseline | found.scorer).items():
        # Some programs keep their input in such files, so the user has to hear of it.
        inside = islice(folder.rglob("?*.env"), MAX_NAMED) if folder.is_dir() else ()
        found.left_out += [f"{name}/{path.relative_to(folder)}" for path in inside if path.is_file()]
    for name, visible in (found.provided | found.baseline).items():
        if hidden := next((path for path in held_out if path != visible and path.is_relative_to(visible)), None):
            raise BadInput(f"the scorer's {hidden.name} lies inside {name}, which the agent can read; move it out")
    return found


def _flatten(found: Located, goal: Goal, finder: Finder) -> None:
    """Where the user's commands and code name a listed file but never its folder, they expect it beside them."""
    groups = found.provided, found.baseline, found.scorer
    texts = [one.command for one in (goal.baseline, goal.evaluation) if one]
    beside = finder.in_command("\n".join(texts))
    beside |= finder.needed_by(beside)
    text = "\n".join([*texts, *(code_of(*item) for sources in (*groups, beside) for item in sources.items())])
    words = set(re.findall(r"[\w.-]+", text))
    nested = [PurePosixPath(name) for sources in groups for name in sources if "/" in name]
    flat = {name.parent for name in nested if name.name in words and words.isdisjoint(name.parent.parts)}
    for sources in groups:
        for name in [name for name in map(PurePosixPath, sources) if name.parent in flat]:
            if sources.setdefault(name.name, sources[str(name)]) == sources[str(name)]:
                del sources[str(name)]


def _add_code(found: Located, goal: Goal, finder: Finder) -> None:
    """What a command names need not be listed, nor the code that this needs."""
    scorers = finder.in_command(goal.evaluation.command) if goal.evaluation else {}
    stated = [*found.provided.values(), *found.baseline.values()]
    found.scorer |= {
        name: path
        for name, path in scorers.items()
        if path.is_file() and not any(folder in path.parents for folder in stated)
    }
    named = finder.in_command(goal.baseline.command) if goal.baseline else {}
    if goal.baseline:
        folders = {name: path for name, path in named.items() if path.is_dir() and path not in found.scorer.values()}
        found.baseline |= {name: path for name, path in named.items() if path.is_file()}
        taken = [*found.scorer.values(), *stated]
        found.baseline |= _without(folders | finder.needed_by(found.baseline), taken)
    given = found.provided | found.baseline
    hidden = {name: path for name, path in found.scorer.items() if name not in given}
    for name, path in finder.needed_by(hidden).items():
        is_the_nodes = any(path.is_relative_to(one) for one in stated) or name in named
        if not is_the_nodes and not any(path.is_relative_to(one) for one in given.values()):
            found.scorer[name] = path
        elif not is_the_nodes:
            found.shared_with_scorer.append(name)


def _without(sources: Sources, taken: Collection[Path]) -> Sources:
    """A folder that holds something which is taken is replaced by its other children."""
    gone, kept, waiting = set(taken), dict[str, Path](), list(sources.items())
    holders = {folder for path in gone for folder in path.parents}
    for name, path in waiting:
        if path in holders and path not in gone:
            children = (child for child in sorted(path.iterdir()) if child.name not in (".git", "__pycache__"))
            waiting += [
                (f"{name}/{one.name}", one.resolve()) for one in children if one.resolve() not in (path, *path.parents)
            ]
        elif gone.isdisjoint([path, *path.parents]):
            kept[name] = path
    return kept


def _add_uploads(found: Located, uploads: Sequence[Path], held_out: list[Path]) -> None:
    """Their data counts together against the limits of one listed folder. Code is always copied, to be edited."""
    taken, data = {*held_out, *found.baseline.values()}, defaultdict[Path, dict[str, int]](dict)
    homes = {path.name: path for path in reversed(uploads) if path.name not in found.provided}
    taken |= {path for name, path in found.provided.items() if name.partition("/")[0] in homes or path.name == name}
    for name, source in _without({name: path.resolve() for name, path in homes.items()}, taken).items():
        found.provided[name] = source
        if source.is_file() and not node_files.PROGRAM.search(name):
            data[homes[name.partition("/")[0]].parent][name] = source.stat().st_size
    for folder, sizes in data.items():
        excess, mounted = sum(sizes.values()) - node_files.LARGE_BYTES, set[str]()
        for name in sorted(sizes, key=lambda name: -sizes[name]):
            if excess > 0:
                mounted.add(name)
                excess -= sizes[name]
        is_open = not any(path.is_relative_to(folder.resolve()) for path in held_out)
        crowded = len(sizes) > MAX_COPIED_FILES or len(mounted) > MAX_MOUNTS
        if crowded and is_open and folder.name == layout.UPLOADS and folder.name not in found.provided:
            found.provided = {name: path for name, path in found.provided.items() if name not in sizes}
            found.provided[folder.name] = folder.resolve()
        elif not crowded:
            found.mounted |= mounted


def freeze(run: Run, goal: Goal, located: Located) -> Inputs:
    if goal.evaluation and located.shared_with_scorer:
        scorer = goal.evaluation.model_copy(update={"files": [*goal.evaluation.files, *located.shared_with_scorer]})
        goal = goal.model_copy(update={"evaluation": scorer})
    return Inputs(
        goal=goal,
        provided=_freeze(run, located.provided, located.mounted),
        baseline=_freeze(run, _own(located.baseline, located)) if goal.baseline else None,
        scorer=_freeze(run, _own(located.scorer, located)) if goal.evaluation else None,
        test=_freeze_tests(run, located) if located.test else None,
    )


def _freeze_tests(run: Run, located: Located) -> HeldOut:
    given = {name: path for name, path in located.test.items() if name not in located.scorers_tests}
    hidden = {name: path for name, path in located.test.items() if name not in given}
    return HeldOut(names=list(located.test), given=_freeze(run, given), scorer=_freeze(run, hidden))


def _own(sources: Sources, located: Located) -> Sources:
    return {name: path for name, path in sources.items() if located.provided.get(name) != path}


def _freeze(run: Run, sources: Sources, mounted: Collection[str] = ()) -> FileSet:
    entries, datasets = dict[str, Entry](), []
    for name, source in sources.items():
        members = _members(name, source)
        size = sum(path.stat().st_size for path in members.values())
        if name in mounted or size > node_files.LARGE_BYTES or len(members) > MAX_COPIED_FILES:
            inside = source.is_relative_to(run.checkpoint)
            place = source.relative_to(run.checkpoint) if inside else source
            datasets.append(
                Dataset(name=name, source=str(place), sha256=content_hash(source), size=size, is_folder=source.is_dir())
            )
        else:
            entries |= {relative_path(member): run.snapshots.store_file(path) for member, path in members.items()}
    return FileSet(snapshot=run.snapshots.save(entries), datasets=datasets)


def _members(name: str, source: Path) -> Sources:
    if source.is_file():
        return {name: source}
    if not source.is_dir():
        raise BadInput(f"{source} is neither a file nor a folder")
    return {f"{name}/{path.relative_to(source)}": path for path in dataset_members(source)}
