"""Which of a node's files are code, and which are ARI's own. Which are outputs, only a receipt can say."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from ari_shared.store import layout
from ari_shared.store.datasets import KEY_FILE
from ari_shared.store.snapshots import Entry, Snapshots

META_FILES = frozenset({
    layout.GOAL, layout.TREE, layout.NODES_TREE, layout.LAUNCH_CONFIG, layout.META, "results.json", layout.IDEAS,
    layout.LEDGER, layout.COST_SUMMARY, layout.WORKFLOW, layout.LOG, layout.EVALUATION_CRITERIA, layout.PID,
    ".pipeline_started", layout.NODE_REPORT,
})  # fmt: skip
PROGRAM = re.compile(
    r"(?i)\.(?:py[cxdiwz]?|pxd|ipynb|sh|bash|zsh|c|h|cc|hh|[ch]pp|[ch]xx|inc|cuh?|cl|hip|metal|glsl|wgsl|ptx|ispc|f|"
    r"f\d\d|for|rs|go|java|class|jar|scala|kt|cs|fs|[cm]?js|tsx?|jsx|jl|r|m|rb|pl|pm|php|lua|tcl|awk|hs|mli?|swift|"
    r"zig|nim|d|dart|exs?|erl|clj|lisp|scm|rkt|s|asm|ll|wasm|sql|s?v|vhdl?|lean|mojo|stan|mk|cmake|so|pkl|pickle|joblib)$"
)
"""What can be run or imported. Loading a pickle runs code too."""
_BUILT = (".pkl", ".pickle", ".joblib", ".pyc", ".class", ".jar")
_BESIDE_CODE = re.compile(
    r"(?i)\.(?:toml|ya?ml|ini|cfg|conf|md|rst|tex|html|css|j2|in|ac|am|mod|gradle|proto)$|"
    r"(?:^|/)(?:(?:gnu)?makefile|dockerfile|cmakelists\.txt|requirements[\w-]*\.txt|package\.json|\.gitignore)$"
)
_RESULTS = (
    "results.csv", "results_*.csv", "*_results.csv", "metrics.csv", "result.csv", "*.metrics.json", "metrics.json",
    "results*.json", "*.log", "slurm-*.out", "slurm-*.err", "stdout.txt", "stderr.txt", "out.txt", "err.txt",
    layout.NODE_REPORT,
)  # fmt: skip
_TOOLS_FOLDERS = frozenset({".git", ".venv", "venv", "node_modules", ".cache"})
_BUILD_FOLDERS = frozenset({"build", "dist", "target"})
DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".dat")
LARGE_BYTES = 16 * 2**20
"""An input above this size is mounted, and an output above it is not inherited."""


def is_secret(name: str) -> bool:
    """A file that people keep keys in, or a copy of one, such as `.env~`."""
    return KEY_FILE.fullmatch(PurePosixPath(name).name) is not None


def is_meta(name: str) -> bool:
    return name in META_FILES or ("/" not in name and name.endswith(".log")) or is_secret(name)


def is_program(name: str, entry: Entry) -> bool:
    return entry.compiled or bool(PROGRAM.search(name)) or (entry.executable and not PurePosixPath(name).suffix)


def is_source(name: str, entry: Entry) -> bool:
    """Code as a person writes it, with its build files, settings and notes."""
    return not (entry.compiled or name.endswith(_BUILT)) and (
        is_program(name, entry) or bool(_BESIDE_CODE.search(name))
    )


def is_named_like_a_result(name: str) -> bool:
    """Only for files that come with no receipt: imported results, and other people's code."""
    path = PurePosixPath(name)
    return path.parts[0] not in ("data", "inputs") and any(fnmatchcase(path.name, pattern) for pattern in _RESULTS)


def is_a_tools(name: str) -> bool:
    """It lies in a folder that belongs to git or a package manager."""
    return not _TOOLS_FOLDERS.isdisjoint(PurePosixPath(name).parts[:-1])


def is_generated(name: str) -> bool:
    """Only for thinning out what a job left, and other people's files. In `build`, people keep code too."""
    folders, is_code = set(PurePosixPath(name).parts[:-1]), PROGRAM.search(name) and not name.endswith((*_BUILT, ".so"))
    return is_a_tools(name) or bool(folders & _BUILD_FOLDERS and not is_code)


def text_of(store: Snapshots, entry: Entry, limit: int = 2**20) -> str | None:
    """None for a binary or very large file, and for one whose bytes were not kept."""
    if entry.compiled or entry.size > limit or not store.has(entry):
        return None
    data = store.object_path(entry.sha256).read_bytes()
    return None if b"\0" in data else data.decode(errors="replace")
