"""Checking members against their manifest, and writing them out on the way."""

import errno
import hashlib
import os
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ari_shared.bundle.manifest import (
    MANIFEST,
    MAX_MANIFEST_BYTES,
    BadBundle,
    Manifest,
    TooLarge,
    checked_path,
    parse_manifest,
)
from ari_shared.bundle.members import Member, Members


@dataclass(frozen=True)
class Limits:
    bytes: int = 20 * 2**30
    """Of all files together, unpacked."""
    files: int = 200_000


def verify(members: Members, limits: Limits, into: Path | None = None) -> Manifest:
    """The manifest, once the members are exactly its files. `into` is a staging folder: discard it on failure."""
    found: dict[str, tuple[bytes, int]] = {}
    folders: set[str] = set()
    text = bytearray()
    with closing(members):
        for member in _within(members, limits):
            name = member.name.removeprefix("./")
            if member.content is None:
                folders.add(name.rstrip("/"))
            elif checked_path(name) in found:
                raise BadBundle(f"{name!r} is in the archive twice")
            else:
                with _create(into, name, member.mode) if into else nullcontext() as file:
                    found[name] = _copy(member, file, text if name == MANIFEST else None), member.size
    if found.pop(MANIFEST, None) is None:
        raise BadBundle(f"{MANIFEST} is missing from the top of the bundle")
    manifest = parse_manifest(text)
    _compare(manifest, found, folders - {"", "."})
    return manifest


def _within(members: Members, limits: Limits) -> Iterator[Member]:
    size = files = folders = 0
    for member in members:
        if member.size < 0:
            raise BadBundle(f"{member.name!r} has a negative size")
        if member.content is None:
            folders += 1
        elif member.name.removeprefix("./") != MANIFEST:
            size, files = size + member.size, files + 1
        elif member.size > MAX_MANIFEST_BYTES:
            raise TooLarge(f"{MANIFEST} is larger than the limit of {MAX_MANIFEST_BYTES:,} bytes")
        if max(files, folders) > limits.files:
            raise TooLarge(f"{member.name!r} takes the bundle past the limit of {limits.files:,} files")
        if size > limits.bytes:
            raise TooLarge(f"{member.name!r} takes the bundle past the limit of {limits.bytes:,} bytes")
        yield member


def plain_mode(mode: int) -> int:
    """Only the right to execute carries over, so neither a umask nor a set-id bit travels."""
    return 0o755 if mode & 0o100 else 0o644


def _create(folder: Path, name: str, mode: int) -> BinaryIO:
    """No link is ever made in the folder, so a checked name cannot lead out of it."""
    path, flags = f"{folder}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        try:
            descriptor = os.open(path, flags, plain_mode(mode))
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path))
            descriptor = os.open(path, flags, plain_mode(mode))
    except RecursionError:
        raise BadBundle(f"{name!r} is nested too deeply") from None
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG):
            raise BadBundle(f"{name!r} cannot be unpacked beside the other members: {error.strerror}") from error
        raise
    return open(descriptor, "wb")


def _copy(member: Member, file: BinaryIO | None, kept: bytearray | None) -> bytes:
    digest, size = hashlib.sha256(), 0
    for piece in member.content or ():
        size += len(piece)
        if size > member.size:
            break
        digest.update(piece)
        if file:
            file.write(piece)
        if kept is not None:
            kept += piece
    if size != member.size:
        raise BadBundle(f"{member.name!r} does not have the {member.size:,} bytes that the archive states")
    return digest.digest()


def _compare(manifest: Manifest, found: dict[str, tuple[bytes, int]], folders: set[str]) -> None:
    problems = []
    parents: set[str] = set()
    for path, sha256, size in manifest.files:
        actual = found.pop(path, None)
        if actual is None:
            problems.append(f"{path!r} is listed in {MANIFEST} but missing")
        elif actual != (bytes.fromhex(sha256), size):
            problems.append(f"{path!r} was changed: its SHA-256 or size is not the one in {MANIFEST}")
        while (path := path.rpartition("/")[0]) and path not in parents:
            parents.add(path)
    problems += [f"{path!r} is not listed in {MANIFEST}" for path in (*found, *sorted(folders - parents))]
    problems += [f"{entry.path!r} is both a file and a folder" for entry in manifest.files if entry.path in parents]
    if problems:
        raise BadBundle("; ".join(problems[:5]) + (f"; and {len(problems) - 5:,} more" if problems[5:] else ""))
