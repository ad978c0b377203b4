"""Which of a node's files are code, which are earlier outputs, and which are ARI's own."""

from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from ari_shared.snapshots import Entry, Snapshots
from ari_shared.text import shorten

META_FILES = frozenset({
    "experiment.md", "tree.json", "nodes_tree.json", "launch_config.json", "meta.json", "results.json", "idea.json",
    "cost_trace.jsonl", "cost_summary.json", "workflow.yaml", "ari.log", "evaluation_criteria.json", ".ari_pid",
    ".pipeline_started", "node_report.json",
})  # fmt: skip
_OUTPUTS = (
    "results.csv", "results_*.csv", "*_results.csv", "metrics.csv", "result.csv", "*.metrics.json", "metrics.json",
    "results*.json", "*.log", "slurm-*.out", "slurm-*.err", "stdout.txt", "stderr.txt", "out.txt", "err.txt",
    "node_report.json",
)  # fmt: skip
_GENERATED_FOLDERS = frozenset({".git", ".venv", "venv", "node_modules", "build", "dist", "target", ".cache"})
DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".dat")
PREVIEW_BYTES = 300
LARGE_BYTES = 16 * 2**20
"""An input above this size is mounted, and an output above it is not inherited."""


def is_secret(name: str) -> bool:
    base = PurePosixPath(name).name
    return base == ".env" or base.startswith(".env.")


def is_meta(name: str) -> bool:
    return name in META_FILES or ("/" not in name and name.endswith(".log")) or is_secret(name)


def is_input(name: str) -> bool:
    return PurePosixPath(name).parts[0] in ("data", "inputs")


def is_output(name: str) -> bool:
    """A result of running, which must not be taken for a new one."""
    return not is_input(name) and any(fnmatchcase(PurePosixPath(name).name, pattern) for pattern in _OUTPUTS)


def is_generated(name: str) -> bool:
    return not _GENERATED_FOLDERS.isdisjoint(PurePosixPath(name).parts[:-1])


def without_outputs(store: Snapshots, snapshot: str | None, given: dict[str, Entry], *, drop_large: bool) -> str:
    """The user's own files stay, whatever they are called."""

    def wanted(name: str, entry: Entry) -> bool:
        return given.get(name) == entry or not (is_output(name) or (drop_large and entry.size > LARGE_BYTES))

    return store.keep(snapshot, wanted)


def text_of(store: Snapshots, entry: Entry, limit: int = 2**20) -> str | None:
    """None for a binary or very large file."""
    if entry.compiled or entry.size > limit:
        return None
    data = store.object_path(entry.sha256).read_bytes()
    return None if b"\0" in data else data.decode(errors="replace")


def listing(store: Snapshots, entries: dict[str, Entry], room: int) -> str:
    """Text files for a prompt, in about `room` characters. Short files leave their share to the longer ones."""
    by_size = sorted(
        (name for name in entries if not is_generated(name)),
        key=lambda name: (not name.endswith(DATA_SUFFIXES), entries[name].size),
    )
    texts = {name: text for name in by_size[:40] if (text := _shown_text(store, name, entries[name])) is not None}
    shown = {}
    for position, (name, text) in enumerate(texts.items()):
        shown[name] = f"--- {name} ---\n{shorten(text, max(200, room // (len(texts) - position))).rstrip()}"
        room -= len(shown[name])
    return "\n".join(shown[name] for name in sorted(shown))


def _shown_text(store: Snapshots, name: str, entry: Entry) -> str | None:
    """Of data, only its first lines and its size."""
    if not name.endswith(DATA_SUFFIXES) or entry.size <= PREVIEW_BYTES:
        return text_of(store, entry)
    with store.object_path(entry.sha256).open("rb") as file:
        head = file.read(PREVIEW_BYTES)
        lines = f" in {len((head + file.read()).splitlines()):,} line(s)" if entry.size <= 2**20 else ""
    whole_lines = head.rpartition(b"\n")[0] or head
    return None if b"\0" in head else f"{whole_lines.decode(errors='replace')}\n[... {entry.size:,} bytes{lines} ...]"
