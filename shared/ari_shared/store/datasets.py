"""A dataset's content hash: taken when a run is launched, and checked before a job mounts it.

`reproduce.sh` holds this module too, so it needs only the standard library of an old Python.
"""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

KEY_FILE = re.compile(
    r"(?is)\.env(?:rc)?(?:[\W_].*)?|.+\.env|[._]netrc|\.git-credentials|\.pypirc|id_(?:rsa|dsa|ecdsa|ed25519)"
)
_LEFT_OUT_IN_VERSION_1 = re.compile(r"(?s)\.env(?:\..*)?")


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(2**20), b""):
            digest.update(block)
    return digest.hexdigest()


def dataset_members(source: Path, left_out: re.Pattern[str] = KEY_FILE) -> list[Path]:
    """The files that count, in order."""
    if source.is_file():
        return [source]
    paths = (path for path in sorted(source.rglob("*")) if path.is_file() and not left_out.fullmatch(path.name))
    return [path for path in paths if {".git", "__pycache__"}.isdisjoint(path.relative_to(source).parts)]


def content_hash(source: Path, left_out: re.Pattern[str] = KEY_FILE) -> str:
    """A file's SHA-256; for a folder, that of the lines which `sha256sum` prints for its files."""
    if source.is_file():
        return file_hash(source)
    lines = [f"{file_hash(path)}  {path.relative_to(source)}\n" for path in dataset_members(source, left_out)]
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


def has_hash(source: Path, expected: str) -> bool:
    """A hash stored in format version 1 counts files of keys other than `.env`."""
    if content_hash(source) == expected:
        return True
    differs = dataset_members(source, _LEFT_OUT_IN_VERSION_1) != dataset_members(source)
    return differs and content_hash(source, _LEFT_OUT_IN_VERSION_1) == expected
