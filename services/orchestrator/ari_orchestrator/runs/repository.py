"""Taking in a user's repository. It is packed where the user is, so a server reads no checkout and clones nothing."""

import io
import os
import re
import stat
import tarfile
import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ari_orchestrator.runs import inputs
from ari_orchestrator.runs.finding import Finder
from ari_orchestrator.runs.inputs import Located
from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.files import validating
from ari_shared.base.git import git
from ari_shared.base.operations import Data
from ari_shared.base.text import shorten, suggestion
from ari_shared.contracts.inputs import FileSet, Goal, Inputs, UserCommand
from ari_shared.contracts.repositories import Source
from ari_shared.store import node_files
from ari_shared.store.patterns import matcher
from ari_shared.store.snapshots import Entry, folders_of, relative_path, stays_inside
from ari_shared.store.workspace import Run, Workspace

ARCHIVE = ".ari-repository.tar"
"""Its name among a server's uploads."""
_INDEX = ".git/ari.json"
_URL = re.compile(r"\w+://|[\w.-]+@[\w.-]+:")


class _Index(Data):
    """The first member of the archive."""

    source: Source
    names: list[str]


@dataclass(frozen=True)
class Packed:
    archive: Path
    source: Source
    names: list[str]
    handle: IO[bytes] | None = field(default=None, repr=False)
    """A temporary archive lasts as long as this."""


def own_paths(workspace: Workspace, config: Path | None) -> list[Path]:
    """ARI's, which may lie inside the repository."""
    experiments, caches = workspace.run("any").experiments.parent, workspace.cache("any").parent
    return [workspace.checkpoints, workspace.lab, experiments, caches, *filter(None, [config])]


def attach(goal: Goal, located: Located, finder: Finder, own: Collection[Path]) -> Packed | None:
    """Pack the goal's repository. Whatever else its commands need becomes a provided file."""
    if (stated := goal.repository) is None:
        return None
    if not (stated.measure or goal.baseline):
        raise BadInput("`## Repository` needs a `Measure:`, the command whose result is to improve")
    folder, given = finder.place(stated.path), located.provided | located.baseline
    tests = finder.listed(goal.test_files).values()
    hidden = [*tests, *(path for path in located.scorer.values() if path not in given.values())]
    packed = _pack(goal, finder.base, confined=finder.confined, hidden=hidden, own=own)
    held = {*packed.names, *folders_of(packed.names)}
    beside = finder.in_command(f"{stated.measure or ''}\n{stated.check or ''}")
    given |= {name: path for name, path in beside.items() if path.is_file() and name not in held and path not in hidden}
    others = [name for name in goal.provided_files if finder.place(name) != folder]
    listed = () if "provided_files" in goal.inferred else finder.listed(others)

    def is_wanted(name: str, path: Path) -> bool:
        is_part = name == ARCHIVE or path.is_relative_to(folder) or folder.is_relative_to(path)
        return (name in listed and path != folder) or not is_part

    located.baseline, located.provided = {}, {name: path for name, path in given.items() if is_wanted(name, path)}
    return packed


def _pack(goal: Goal, base: Path, *, confined: bool, hidden: Collection[Path], own: Collection[Path]) -> Packed:
    """`hidden` is never taken. ARI's `own` files and folders are taken only if they are committed."""
    assert goal.repository
    if confined and (base / ARCHIVE).is_file():
        return _uploaded(base / ARCHIVE)
    path, ref = goal.repository.path, goal.repository.ref
    is_url, folder = bool(_URL.match(path)), Path(os.path.realpath(base / os.path.expanduser(path)))
    if confined and (is_url or ref or not folder.is_relative_to(base.resolve())):
        raise BadInput(f"the repository {path} was not uploaded; `ari --server URL run` sends it")
    if re.match(r"\w+://[^/]*:[^/]*@|https?://[^/]{20,}@", path):
        raise BadInput("the repository's URL holds a password, and models read the goal; use git's credential helper")
    if not is_url and not folder.is_dir():
        nearby = os.listdir(folder.parent) if folder.parent.is_dir() else []
        raise NotFound(f"the repository {path} is not a folder in {folder.parent}{suggestion(folder.name, nearby)}")
    source = Source(place=path if is_url or confined else str(folder), is_url=is_url)
    with tempfile.TemporaryDirectory() as scratch:
        is_bare = not (is_url or confined) and _answer(folder, "rev-parse", "--is-bare-repository") == "true"
        files = _check_out(source, ref, Path(scratch), is_bare=is_bare) if is_url or ref or is_bare else folder
        # The settings in an uploaded `.git` could name programs to run, so git is never let near them.
        is_tracked = not confined and bool(_answer(files, "ls-tree", "HEAD"))
        names = _tracked(files, source) if is_tracked else _untracked(files, Path(scratch))
        new = set(names) - set(_listed(files, "ls-files") if is_tracked else ())
        is_own, is_hidden = (matcher(_inside(folder, paths)) for paths in (own, hidden))
        dropped = {name for name in new if is_own(name) or _is_goal(files / name, goal)}
        source.left_out = [name for name in names if name not in dropped and (is_hidden(name) or _unfit(files, name))]
        dropped.update(source.left_out)
        source.uncommitted = [name for name in source.uncommitted if name not in dropped]
        if not (names := [name for name in names if name not in dropped]):
            raise BadInput(f"the repository {path} has no files")
        return _archived(files, source, names)


def _answer(folder: Path, *arguments: str) -> str:
    """Empty where git says no. A checkout that it refuses to read must not pass for a plain folder."""
    try:
        return git(folder, *arguments).decode(errors="replace").rstrip("\n")
    except BadInput as error:
        if "safe.directory" in str(error):
            raise
        return ""


def _listed(folder: Path, command: str, *arguments: str) -> list[str]:
    return [os.fsdecode(name) for name in git(folder, command, "-z", *arguments).split(b"\0") if name]


def _uncommitted(folder: Path, prefix: str) -> list[str]:
    lines = _listed(folder, "status", "--porcelain", "-uall", "--no-renames", "--ignore-submodules=all", ".")
    return sorted({line[3:].removeprefix(prefix) for line in lines if not line.endswith("/")})


def _check_out(source: Source, ref: str | None, scratch: Path, *, is_bare: bool) -> Path:
    """In a clone of our own."""
    clone, origin, asked = scratch / "clone", source.place, Path(source.place)
    if source.is_url:
        git(scratch, "clone", "--quiet", "--no-checkout", "--", origin, str(clone))
        asked = clone
    spellings = [ref, f"origin/{ref}"] if ref else ["HEAD"]
    commits = (_answer(asked, "rev-parse", "--verify", "--end-of-options", f"{one}^{{commit}}") for one in spellings)
    if not (commit := next(filter(None, commits), None)):
        raise NotFound(f"{source.place} has no branch, tag or commit {ref or 'HEAD'}")
    prefix = _answer(asked, "rev-parse", "--show-prefix")
    if not source.is_url:
        top = origin if is_bare else _answer(asked, "rev-parse", "--show-toplevel")
        git(scratch, "clone", "--quiet", "--no-checkout", "--shared", "--", top, str(clone))
        source.passed_over = 0 if is_bare else len(_uncommitted(asked, prefix))
    git(clone, "checkout", "--quiet", "--detach", commit)
    if not (clone / prefix).is_dir():
        raise NotFound(f"commit {commit[:10]} has no folder {prefix}")
    return clone / prefix


def _tracked(folder: Path, source: Source) -> list[str]:
    source.commit = _answer(folder, "rev-parse", "HEAD")
    source.prefix = _answer(folder, "rev-parse", "--show-prefix")
    source.uncommitted = _uncommitted(folder, source.prefix)
    log = _answer(folder, "log", "-100", "--format=%x00%h %as %s", "--name-only", "--relative", "--", ".")
    commits = (one.strip().replace("\n\n", "\n").split("\n") for one in log.split("\0"))
    source.log = "\n".join(shorten(f"{first} [{' '.join(names)}]", 400) for first, *names in commits if first)
    return list(_with_submodules(folder, "", source))


def _with_submodules(folder: Path, prefix: str, source: Source) -> Iterator[str]:
    for name in sorted(set(_listed(folder / prefix, "ls-files", "--cached", "--others", "--exclude-standard"))):
        path = folder / prefix / name
        if path.is_symlink() or path.is_file():
            yield prefix + name
        elif path.is_dir() and (inner := f"{prefix}{name.rstrip('/')}/"):
            if (path / ".git").exists():
                source.submodules.append(inner)
                yield from _with_submodules(folder, inner, source)
            elif not any(path.iterdir()):
                source.submodules.append(inner)


def _untracked(folder: Path, scratch: Path) -> list[str]:
    git(scratch, "init", "--quiet", "--bare", "empty")
    where = f"--git-dir={scratch / 'empty'}", "--work-tree=."
    listed = git(folder, *where, "ls-files", "-z", "--others", "--exclude-standard", "--exclude=__pycache__")
    return sorted(os.fsdecode(name) for name in listed.split(b"\0") if name and not name.endswith(b"/"))


def _inside(folder: Path, paths: Collection[Path]) -> list[str]:
    inner = (path.relative_to(folder) for path in map(Path.resolve, paths) if folder in path.parents)
    return ["/" + re.sub(r"[*?[]", r"[\g<0>]", path.as_posix()) for path in inner]


def _is_goal(path: Path, goal: Goal) -> bool:
    return path.suffix == ".md" and path.is_file() and path.read_text("utf-8-sig", "replace") == goal.text


def _unfit(folder: Path, name: str) -> bool:
    if not name.isprintable() or name == "results.json" or "__pycache__/" in name or node_files.is_secret(name):
        return True
    path = folder / name
    return path.is_symlink() and not stays_inside(name, os.readlink(path))


def _archived(folder: Path, source: Source, names: list[str]) -> Packed:
    source.left_out = [name.encode(errors="replace").decode() for name in source.left_out]
    handle = tempfile.NamedTemporaryFile(suffix=".tar")  # noqa: SIM115 (`Packed` keeps it)
    with tarfile.open(fileobj=handle, mode="w") as archive:
        index, member = _Index(source=source, names=names).model_dump_json().encode(), tarfile.TarInfo(_INDEX)
        member.size = len(index)
        archive.addfile(member, io.BytesIO(index))
        for name in names:
            member, status = tarfile.TarInfo(name), os.lstat(folder / name)
            if stat.S_ISLNK(status.st_mode):
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(folder / name)
                archive.addfile(member)
            else:
                member.size, member.mode = status.st_size, 0o755 if status.st_mode & stat.S_IXUSR else 0o644
                with (folder / name).open("rb") as file:
                    archive.addfile(member, file)
    handle.flush()
    return Packed(Path(handle.name), source, names, handle)


def _uploaded(path: Path) -> Packed:
    with suppress(tarfile.TarError), tarfile.open(path, "r:") as archive, validating(ARCHIVE):
        first = archive.next()
        if first and first.name == _INDEX and first.type == tarfile.REGTYPE and (file := archive.extractfile(first)):
            index = _Index.model_validate_json(file.read())
            return Packed(path, index.source, index.names)
    raise BadInput(f"{ARCHIVE} is not a repository that `ari run` has packed")


def freeze(run: Run, goal: Goal, located: Located, packed: Packed | None) -> Inputs:
    """A repository is the run's baseline, and `Measure` its command."""
    if packed is None or goal.repository is None:
        return inputs.freeze(run, goal, located)
    files, frozen = FileSet(snapshot=_stored(run, packed)), inputs.freeze(run, goal, located)
    baseline = UserCommand(command=goal.repository.measure) if goal.repository.measure else goal.baseline
    goal = frozen.goal.model_copy(update={"baseline": baseline})
    return frozen.model_copy(update={"goal": goal, "baseline": files, "repository": packed.source})


def _stored(run: Run, packed: Packed) -> str:
    """It becomes the base of the run's snapshots. Nothing is unpacked, so no name in it is ever a path here."""
    store, entries = run.snapshots, dict[str, Entry]()
    try:
        with tarfile.open(packed.archive, "r:") as archive:
            for member in (one for one in archive if one.name != _INDEX):
                name = relative_path(member.name)
                if member.issym() and stays_inside(name, member.linkname):
                    entries[name] = store.store_link(member.linkname)
                elif member.type == tarfile.REGTYPE and not member.issparse() and (file := archive.extractfile(member)):
                    entries[name] = store.store_stream(file, executable=bool(member.mode & 0o100), durable=False)
                else:
                    raise BadInput(f"the repository's {name} is neither a file nor a link inside it")
    except tarfile.TarError as error:
        raise BadInput(f"the repository did not arrive whole: {error}") from error
    if clash := folders_of(entries) & entries.keys():
        raise BadInput(f"the repository's {min(clash)} cannot be both a file and a folder")
    os.sync()  # once, in place of a sync for each file
    return store.make_base(entries)


def notices(goal: Goal, packed: Packed, provided: Collection[str]) -> list[str]:
    """A protected name that looks mistyped is refused, since it would protect nothing."""
    assert goal.repository
    source, names = packed.source, [*packed.names, *provided, *(f"{name}/" for name in provided)]
    found = []
    for pattern in goal.repository.protected:
        if not any(map(matcher([pattern]), [*names, *source.left_out])):
            near = suggestion(pattern.strip("/"), {name.partition("/")[0] for name in names})
            if near and pattern != "conftest.py":
                raise BadInput(f"`Protected:` names {pattern}, which is not in the repository{near}")
            found.append(f"`Protected:` names {pattern}, which matches no file yet")
    if source.left_out:
        left = shorten(", ".join(source.left_out), 300)
        found.append(f"experiments do not get these keys, held-out files, results or outward links: {left}")
    if empty := [one for one in source.submodules if not any(name.startswith(one) for name in names)]:
        found.append(f"the submodule {empty[0]} is empty; name a checkout that has it, without a ref")
    if not goal.repository.check:
        found.append("`## Repository` has no `Check:`, so nothing tests that a change is still correct")
    return found
