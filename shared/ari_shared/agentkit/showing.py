"""A node's files as a model is shown them: programs before data, and no file passed over in silence."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import TypeVar

from ari_shared.agentkit import near_copies
from ari_shared.base.text import readable, shorten
from ari_shared.model.messages import CHARS_PER_TOKEN, count_tokens
from ari_shared.store import node_files
from ari_shared.store.node_files import DATA_SUFFIXES, is_secret
from ari_shared.store.snapshots import Entry, Snapshots

K = TypeVar("K")
MAX_TEXT_BYTES = 2**20
PREVIEW_BYTES = 300
DATA_DIFF_CHARS = 4000
SCRIPT_BYTES = 2**16
LEAST_SHARE = 600
MAX_NAMED = 40


@dataclass(frozen=True)
class Change:
    """What turned one set of files into another."""

    summary: str
    """The deleted, modified and added files, by name."""
    pages: list[str]
    """The diff; empty when nothing changed. What a program gained or lost is never cut: it takes more pages."""
    whole: set[str]
    """The new programs, which stand in the diff in full."""


def change(
    store: Snapshots, before: Mapping[str, Entry], after: Mapping[str, Entry], command: str, room: int, spare: int
) -> Change:
    """A page has about `room` characters of programs. The first also has `spare` for data and deleted files."""
    both = {**before, **after}
    changed = {name: entry for name, entry in both.items() if before.get(name) != after.get(name)}
    names = in_order(changed, command)
    kinds = {
        "Deleted": [name for name in names if name not in after],
        "Modified": [name for name in names if name in after and name in before],
        "Added": [name for name in names if name not in before],
    }

    def diff(name: str) -> str:
        return _diff(store, name, before.get(name), after.get(name))

    programs = [name for name in names if name in after and is_program(name, after[name], command)]
    pages = list(_paged(map(diff, programs), room))
    others = [name for name in names if name not in after or not is_program(name, after[name], command)]
    others.sort(key=lambda name: name not in before)  # an edited setting says more than new data
    if rest := fitted(others, diff, spare):
        pages[:1] = ["\n".join([*pages[:1], rest])]
    summary = "\n".join(f"{kind}: {named(found)}" for kind, found in kinds.items() if found)
    return Change(summary, pages, set(programs) - before.keys())


def listing(store: Snapshots, entries: Mapping[str, Entry], room: int, command: str = "") -> str:
    """Files for a prompt, in about `room` characters. Data gets only the room that programs leave."""
    names, known = in_order(entries, command), dict[str, str]()

    def shown(name: str) -> str:
        text = content(store, name, entries[name])
        if not is_program(name, entries[name], command) or text_of_file(store, name, entries[name]) is None:
            return f"--- {name} ---\n{text}"
        section = near_copies.section(name, text, known)
        known[name] = text
        return section

    programs = fitted([name for name in names if is_program(name, entries[name], command)], shown, room)
    others = [name for name in names if not is_program(name, entries[name], command)]
    return "\n".join(filter(None, [programs, fitted(others, shown, room - len(programs))]))


def is_program(name: str, entry: Entry, command: str = "") -> bool:
    """This decides only what is shown first and in full. Nothing is hidden for its name."""
    if entry.compiled or name.endswith(DATA_SUFFIXES):
        return False
    if node_files.is_program(name, entry):
        return node_files.is_source(name, entry)
    return name.lower().endswith("makefile") or (is_named(name, command) and entry.size <= SCRIPT_BYTES)


def in_order(entries: Mapping[str, Entry], command: str = "") -> list[str]:
    """What the command names, then programs, then data. Folders and suffixes take turns, so no crowd hides a file."""
    turns, keys = Counter[tuple[str, str]](), {}
    for name in sorted(entries, key=lambda name: (name.count("/"), name)):
        program = is_program(name, entries[name], command)
        turns[group := (_top(name), PurePosixPath(name).suffix)] += 1
        keys[name] = (not program, not is_named(name, command), name.endswith(DATA_SUFFIXES), turns[group])
    return sorted(keys, key=keys.__getitem__)


def named(names: Sequence[str]) -> str:
    """The first by name, and the others counted by folder."""
    rest = Counter(_top(name) or "." for name in names[MAX_NAMED:])
    counted = [f"{count:,} more in {folder}/" for folder, count in rest.most_common(10)]
    elsewhere = sum(count for _, count in rest.most_common()[10:])
    return ", ".join([*names[:MAX_NAMED], *counted, *([f"{elsewhere:,} more elsewhere"] if elsewhere else [])])


def _top(name: str) -> str:
    return name.partition("/")[0] if "/" in name else ""


def is_named(name: str, command: str) -> bool:
    base = name.rpartition("/")[2]
    return base in command and bool(re.search(rf"(?<![\w.-]){re.escape(base)}(?![\w.-])", command))


def fitted(names: Sequence[str], text_of: Callable[[str], str], room: int) -> str:
    texts = shares(names, text_of, room)
    return "\n".join([*texts.values(), *not_shown(names[len(texts) :])])


def shares(keys: Sequence[K], text_of: Callable[[K], str], room: int) -> dict[K, str]:
    """The first texts, as many as get a useful share of the room. Short ones leave theirs to the longer."""
    texts, left = dict[K, str](), room
    for key in keys:
        text = text_of(key)
        if (left := left - min(len(text), LEAST_SHARE)) < 0 and texts:
            break
        texts[key] = text
    for position, key in enumerate(sorted(texts, key=lambda key: len(texts[key]))):
        texts[key] = shorten(texts[key], max(LEAST_SHARE, room // (len(texts) - position)))
        room -= len(texts[key])
    return texts


def not_shown(names: Sequence[str]) -> list[str]:
    return [f"[Not shown: {named(names)}]"] if names else []


def _paged(diffs: Iterable[str], room: int) -> Iterator[str]:
    """Counted in tokens, since a table of digits fills a context three times as fast as its length suggests."""
    page, used, width = list[str](), 0, max(room // 8, 1)
    for diff in diffs:
        lines = diff.split("\n")
        for piece in (line[at : at + width] for line in lines for at in range(0, len(line) or 1, width)):
            cost = count_tokens(piece) * CHARS_PER_TOKEN
            if page and used + cost > room:
                yield "\n".join(page)
                page, used = [] if piece == lines[0] else [f"{lines[0]} (continued)"], 0
            page.append(piece)
            used += cost
    if page:
        yield "\n".join(page)


def _diff(store: Snapshots, name: str, old: Entry | None, new: Entry | None) -> str:
    if old is None:
        assert new
        return f"--- {name} (new file) ---\n{content(store, name, new)}"
    was, now = text_of_file(store, name, old), text_of_file(store, name, new) if new else ""
    if was is None or now is None:
        fate = f"now\n{content(store, name, new)}" if new else "deleted"
        return f"--- {name} (had {old.size:,} bytes) --- {fate}"
    target = f"b/{name}" if new else "/dev/null"
    diff = "\n".join(difflib.unified_diff(was.splitlines(), now.splitlines(), f"a/{name}", target, lineterm=""))
    diff = diff or f"--- {name} ({'only its mode, encoding or line ends changed' if new else 'deleted'}) ---"
    return shorten(diff, DATA_DIFF_CHARS) if name.endswith(DATA_SUFFIXES) else diff


def text_of_file(store: Snapshots, name: str, entry: Entry) -> str | None:
    """None for a binary, secret or very large file."""
    if entry.compiled or entry.size > MAX_TEXT_BYTES or is_secret(name):
        return None
    return _decoded(store.object_path(entry.sha256))


@lru_cache(maxsize=16)
def _decoded(path: Path) -> str | None:
    """The planner, the agent and the judge are shown the same files, and finding an encoding is slow."""
    data = path.read_bytes()
    return None if b"\0" in data else readable(data)


def content(store: Snapshots, name: str, entry: Entry) -> str:
    """Of data, and of a very large file, only the first lines and the size."""
    is_long_data = name.endswith(DATA_SUFFIXES) and entry.size > PREVIEW_BYTES
    if not is_long_data and (text := text_of_file(store, name, entry)) is not None:
        return text.rstrip()
    with store.object_path(entry.sha256).open("rb") as file:
        head = file.read(PREVIEW_BYTES)
        if entry.compiled or b"\0" in head or is_secret(name):
            return f"[{entry.size:,} bytes, not shown]"
        lines = f" in {len((head + file.read()).splitlines()):,} line(s)" if entry.size <= MAX_TEXT_BYTES else ""
    whole_lines = head.rpartition(b"\n")[0] or head
    return f"{whole_lines.decode(errors='replace')}\n[... {entry.size:,} bytes{lines} ...]"
