"""`## Test Files`: which file each stands in for, and taking them out of everything that the search is given."""

import filecmp
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import takewhile
from pathlib import Path, PurePosixPath

from ari_orchestrator.runs.finding import Finder, Sources
from ari_orchestrator.runs.inputs import MAX_COPIED_FILES, MAX_MOUNTS, Located
from ari_shared.base.errors import BadInput
from ari_shared.base.text import one_line, suggestion
from ari_shared.contracts.inputs import Goal
from ari_shared.science.goal import SAYS_HIDDEN, listed_as_tests
from ari_shared.store.datasets import dataset_members
from ari_shared.store.held_out import is_among
from ari_shared.store.node_files import LARGE_BYTES

MOST_COMPARED, MOST_NOTICES = 10, 10


def seal(found: Located, tests: Sources, repository: Collection[str] = ()) -> None:
    """Fills `found.test`. `repository` names its files, among which there is no test file."""
    if not tests:
        return
    groups, real = (found.provided, found.baseline, found.scorer), [path.resolve() for path in tests.values()]
    places = {name: path for sources in groups for name, path in _places(sources).items()}
    sealed = {name for name, path in places.items() if any(map(path.resolve().is_relative_to, real))}
    is_folder = {str(folder): True for name in repository for folder in PurePosixPath(name).parents if folder.name}
    is_folder |= dict.fromkeys(repository, False) | {name: places[name].is_dir() for name in places.keys() - sealed}
    for name, test in (pair for listed, path in tests.items() for pair in _pairs(listed, path, is_folder)):
        if found.test.setdefault(name, test) != test:
            raise BadInput(f"the test files {found.test[name]} and {test} would both stand in for {name}; keep one")
    if all(name in places and _is_copy(test, places[name]) for name, test in found.test.items()):
        raise BadInput("the test files hold just what the search's files do, so nothing would be held out")
    found.provided, found.baseline, found.scorer = (_opened(found, sources, sealed) for sources in groups)
    seen = _places(found.provided | found.baseline)
    found.scorers_tests = {name for name in found.test if name in places and name not in seen}


def in_sight(goal: Goal, found: Located, finder: Finder, repository: Collection[str]) -> list[str]:
    """Notices of what the agent sees though it may be test data. Where it plainly is, the launch stops."""
    listed, notices = listed_as_tests(goal.text), []
    if not (listed or found.test):
        return []
    seen = {path.resolve(): name for name, path in _places(found.provided | found.baseline).items()}
    if goal.repository:
        folder = finder.place(goal.repository.path)
        seen |= {folder / name: name for name in repository}
    for name, words in listed.items():
        if (path := finder.place(name)) in seen:
            said = f"{name} is listed under `{one_line(words, 40)}`, but the agent sees it"
            has_namesake = sum(one.name == path.name for one in seen) > 1
            if SAYS_HIDDEN.search(words) or (has_namesake and name not in goal.provided_files):
                raise BadInput(f"{said}; move it to `## Test Files` to hold it out, or reword that line")
            notices.append(f"{said}. `## Test Files` holds data out")
    tests = defaultdict[int, list[Path]](list)
    for path in (path for source in found.test.values() for path in dataset_members(source)):
        tests[path.stat().st_size].append(path)
    others = {path: name for path, name in seen.items() if path.is_file() and not is_among(name, found.test)}
    for path, name in others.items():
        if (size := path.stat().st_size) and any(_is_copy(test, path) for test in tests[size][:MOST_COMPARED]):
            notices.append(f"{name} is a copy of a test file, and the agent sees it")
    return notices[:MOST_NOTICES]


def _places(sources: Sources) -> Sources:
    """Every file and folder, by the name that a job sees."""
    places = dict(sources)
    for name, source in sources.items():
        members = (path.relative_to(source) for path in dataset_members(source))
        places |= {f"{name}/{one}": source / one for path in members for one in (path, *path.parents) if one.name}
    return places


def _is_copy(test: Path, other: Path) -> bool:
    return test.is_file() and filecmp.cmp(test, other, shallow=False)


def _children(folder: Path) -> list[str]:
    return sorted({path.relative_to(folder).parts[0] for path in dataset_members(folder)})


def _pairs(listed: str, test: Path, is_folder: Mapping[str, bool]) -> Iterator[tuple[str, Path]]:
    """Of several files of its name, it takes the one whose path ends most like its own."""
    own = PurePosixPath(listed)

    def likeness(name: str) -> tuple[int, bool]:
        parts = PurePosixPath(name).parts
        ends = zip(reversed(parts), reversed(own.parts), strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], ends)))
        return shared, shared == len(parts)

    named = (name for name in is_folder if name.rpartition("/")[2] == own.name and is_folder[name] == test.is_dir())
    alike = {name: likeness(name) for name in named}
    best = sorted(name for name in alike if alike[name] == max(alike.values()))
    if len(best) > 1:
        raise BadInput(f"the test file {listed} could stand in for {' or '.join(best[:5])}; give it the same folders")
    if best:
        yield best[0], test
    elif test.is_dir() and (children := [name for name in _children(test) if not name.startswith(".")]):
        for child in children:
            yield from _pairs(f"{listed}/{child}", test / child, is_folder)
    else:
        close = suggestion(own.name, {name.rpartition("/")[2] for name in is_folder})
        raise BadInput(f"the test file {listed} stands in for nothing: no other file of the goal has its name{close}")


def _opened(found: Located, sources: Sources, sealed: Collection[str]) -> Sources:
    """Without what is sealed. A folder that holds a test file or its counterpart is given piece by piece."""
    holders = {str(folder) for name in [*sealed, *found.test] for folder in PurePosixPath(name).parents}
    kept, waiting = Sources(), list(sources.items())
    for name, source in waiting:
        if name in holders and name not in sealed:
            pieces = {f"{name}/{child}": (source / child).resolve() for child in _children(source)}
            if sum(path.stat().st_size for path in dataset_members(source)) > LARGE_BYTES:
                if len(pieces) > MAX_MOUNTS:
                    raise _crowded(name)
                found.mounted |= pieces.keys()
            elif len(pieces) > MAX_COPIED_FILES:
                raise _crowded(name)
            waiting += pieces.items()
        elif name not in sealed:
            kept[name] = source
    return kept


def _crowded(name: str) -> BadInput:
    return BadInput(
        f"{name} holds too many files for single ones to be hidden or replaced; "
        "keep the test files outside it, in a folder of the same name that stands in for all of it"
    )
