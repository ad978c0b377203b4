"""The members of a tar archive, a zip archive or a folder. Only regular files and directories come through."""

import os
import stat
import tarfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

from ari_shared.bundle.manifest import BadBundle
from ari_shared.bundle.streams import PIECE, Tape, file_pieces, inflated, read_ahead

_MAX_PADDING = 16 * 2**20


class Member(NamedTuple):
    name: str
    size: int
    mode: int
    content: Iterable[bytes | memoryview] | None
    """None for a directory. It has to be read before the next member is asked for."""


Members = Generator[Member, None, None]


def _refused(name: str, *, link: bool) -> BadBundle:
    return BadBundle(f"{name!r} is a {'link' if link else 'device or special file'}; bundles hold only regular files")


def peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and the whole stream again."""
    head = b""
    while len(head) < 4 and (piece := next(pieces, None)) is not None:
        head += piece
    return head, chain([head], pieces)


def tar_members(pieces: Iterator[bytes]) -> Members:
    """Plain or gzip, in one pass."""
    head, pieces = peek(pieces)
    with closing(read_ahead(inflated(pieces) if head.startswith(b"\x1f\x8b") else pieces)) as stream:
        tape = Tape(stream)
        for info in _headers(tape):
            if not (info.isreg() or info.isdir()) or info.issparse():
                raise _refused(info.name, link=info.issym() or info.islnk())
            yield Member(info.name, info.size, info.mode, tape.take(info.size) if info.isreg() else None)
        # Other tar programs read on past a damaged header, and would find what was never checked here.
        if any(bytes(part).strip(b"\0") for part in tape.take(_MAX_PADDING)) or any(tape.take(1)):
            raise BadBundle("the archive is corrupt: data follows its last readable member")


def _headers(tape: Tape) -> Iterator[tarfile.TarInfo]:
    try:
        archive = tarfile.TarFile(fileobj=cast(Any, tape), encoding="utf-8")
        while info := archive.next():
            cast(Any, archive).members.clear()  # it would remember them all
            if len(archive.pax_headers) > 64:
                raise BadBundle("the archive has too many global headers")
            yield info
            tape.allowance = PIECE
    except (tarfile.TarError, ValueError, IndexError, RecursionError) as error:
        raise BadBundle(f"this is not a readable tar, gzip or zip archive: {error}") from error


def zip_members(path: Path) -> Members:
    import lzma
    import zipfile

    faults = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError)

    def content(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
        try:
            with archive.open(info) as file:
                while piece := file.read(PIECE):
                    yield piece
        except faults as error:
            raise BadBundle(f"{info.filename!r} cannot be read from the archive: {error}") from error

    try:
        archive = zipfile.ZipFile(path)
    except faults as error:
        raise BadBundle(f"this is not a readable zip archive: {error}") from error
    with archive:
        for info in archive.infolist():
            mode = info.external_attr >> 16
            if stat.S_IFMT(mode) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise _refused(info.filename, link=stat.S_ISLNK(mode))
            is_folder = info.filename.endswith("/")
            yield Member(info.filename, info.file_size, mode, None if is_folder else content(archive, info))


def walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below a folder but its directories, by relative path. Links are not followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name, entry.stat(follow_symlinks=False)


def folder_members(folder: Path) -> Members:
    for name, status in walk(folder):
        if not stat.S_ISREG(status.st_mode):
            raise _refused(name, link=stat.S_ISLNK(status.st_mode))
        yield Member(name, status.st_size, status.st_mode, file_pieces(f"{folder}/{name}"))
