"""Three-way merges of files and snapshots, with no model. Whatever they give is measured before it is trusted."""

import difflib
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ari_shared.base.errors import BadInput
from ari_shared.base.git import git_environment
from ari_shared.store.snapshots import Entry, Snapshots, differing

MAX_BYTES = 2**22
_MARK = 47
_CONFLICT = re.compile(
    rb"^<{%d} [^\n]*\n(.*?)^\|{%d} [^\n]*\n(.*?)^={%d}\r?\n(.*?)^>{%d} [^\n]*\n" % ((_MARK,) * 4), re.M | re.S
)
_WORDS = re.compile(rb"[\w.+\x80-\xff-]+|.", re.S)


class Clash(NamedTuple):
    """Lines that both sides changed, each in its own way."""

    base: bytes
    ours: bytes
    theirs: bytes


def merge_snapshots(store: Snapshots, base: str | None, ours: str | None, theirs: str | None) -> tuple[str, list[str]]:
    """`ours` with the change from `base` to `theirs`, and the files in conflict. What clashes there stays ours."""
    was, mine, other = (store.entries(one) for one in (base, ours, theirs))
    changes, conflicts = dict[str, Entry | None](), list[str]()
    for name in differing(was, other):
        sides = was.get(name), mine.get(name), other.get(name)
        if sides[1] in (sides[0], sides[2]):
            changes[name] = sides[2]
        elif texts := _texts(store, sides):
            merged, clashes = merge_texts(*texts)
            before, our_mode, their_mode = (bool(one and one.executable) for one in sides)
            changes[name] = store.store(merged, executable=our_mode if their_mode == before else their_mode)
            conflicts += [name] if clashes else []
        else:
            conflicts.append(name)
    files = {name: entry for name, entry in (mine | changes).items() if entry}
    folders = {name for one in (ours, theirs) for name in store.manifest(one).empty_folders}
    try:
        return store.save(files, folders), conflicts
    except BadInput:  # one has a file where the other has a folder
        return store.put(ours, {}), sorted({*changes, *conflicts})


def overlaid(store: Snapshots, now: str | None, before: str | None, after: str | None) -> str:
    """`now` with every file that a job wrote or deleted between `before` and `after`. The job's version wins."""
    was, made = store.entries(before), store.entries(after)
    kept = {name: entry for name, entry in store.entries(now).items() if name in made or was.get(name) != entry}
    written = {name: entry for name, entry in made.items() if was.get(name) != entry}
    return store.save(kept | written, store.manifest(after).empty_folders)


def clashes_in(store: Snapshots, name: str, base: str | None, ours: str | None, theirs: str | None) -> list[Clash]:
    """None where the file cannot be merged by lines at all."""
    texts = _texts(store, [store.entries(one).get(name) for one in (base, ours, theirs)])
    return merge_texts(*texts)[1] if texts else []


def _texts(store: Snapshots, sides: Sequence[Entry | None]) -> list[bytes] | None:
    entries = [one for one in sides if one and not one.link and one.size <= MAX_BYTES and store.has(one)]
    if len(entries) < len(sides):
        return None
    texts = [store.object_path(one.sha256).read_bytes() for one in entries]
    return None if any(b"\0" in text for text in texts) else texts


def merge_texts(base: bytes, ours: bytes, theirs: bytes) -> tuple[bytes, list[Clash]]:
    """Edits in place come first, since a diff of like lines may take one for a shift."""
    if (merged := _in_place(*(text.splitlines(keepends=True) for text in (base, ours, theirs)))) is not None:
        return merged, []
    # Each gets a last line end, or git would make one up inside a conflict.
    parts = _CONFLICT.split(_by_git(ours + b"\n", base + b"\n", theirs + b"\n"))
    pieces, clashes = parts[:1], []
    for mine, was, other, rest in zip(parts[1::4], parts[2::4], parts[3::4], parts[4::4], strict=True):
        if (merged := _side_by_side(*(text.splitlines(keepends=True) for text in (was, mine, other)))) is None:
            clashes.append(Clash(was, mine, other))
        pieces += [mine if merged is None else merged, rest]
    return b"".join(pieces).removesuffix(b"\n"), clashes


def _by_git(*texts: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        names = ["ours", "base", "theirs"]
        for name, text in zip(names, texts, strict=True):
            Path(folder, name).write_bytes(text)
        command = ["git", "merge-file", "--stdout", "--diff3", f"--marker-size={_MARK}", *names]
        try:
            done = subprocess.run(command, cwd=folder, env=git_environment(), capture_output=True, check=False)
        except FileNotFoundError as error:
            raise BadInput("merging gains needs git; install it, then `ari resume`") from error
    if not 0 <= done.returncode <= 127:  # up to there it counts the conflicts
        raise BadInput(f"git merge-file failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _in_place(
    base: Sequence[bytes], ours: Sequence[bytes], theirs: Sequence[bytes], *, lines: bool = True
) -> bytes | None:
    """Line for line, and word for word within a line that both changed, as when each sets one entry of a list."""
    if not len(base) == len(ours) == len(theirs) or _shifts(base, ours) or _shifts(base, theirs):
        return None
    merged = []
    for was, mine, other in zip(base, ours, theirs, strict=True):
        piece: bytes | None = other if mine == was else mine
        if len({was, mine, other}) == 3:
            piece = _in_place(*map(_WORDS.findall, (was, mine, other)), lines=False) if lines else None
        if piece is None:
            return None
        merged.append(piece)
    return b"".join(merged)


def _shifts(base: Sequence[bytes], side: Sequence[bytes]) -> bool:
    """Something that stood in one place only now stands in another."""
    before, after = Counter(base), Counter(side)
    return any(was != now and before[now] == 1 == after[now] for was, now in zip(base, side, strict=True))


def _side_by_side(base: list[bytes], ours: list[bytes], theirs: list[bytes]) -> bytes | None:
    """git takes edits of neighbouring lines for a conflict. It is one only where they overlap."""
    if (merged := _in_place(base, ours, theirs)) is not None:
        return merged
    edits = {
        (start, end, b"".join(side[first:last]))
        for side in (ours, theirs)
        for kind, start, end, first, last in difflib.SequenceMatcher(None, base, side, autojunk=False).get_opcodes()
        if kind != "equal"
    }
    pieces, done, before = list[bytes](), 0, None
    for start, end, text in sorted(edits):
        if start < done or (start, end) == before:
            return None
        pieces += [*base[done:start], text]
        done, before = end, (start, end)
    return b"".join([*pieces, *base[done:]])
