"""Writing `bundle.tar.gz`. The same content gives the same bytes, whatever the time or the number of cores."""

import hashlib
import os
import struct
import tarfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from ari_shared.bundle.manifest import MANIFEST, BadBundle, Entry, Manifest
from ari_shared.bundle.streams import file_pieces, read_ahead
from ari_shared.bundle.verify import plain_mode

_BLOCK = 2**20
_SAMPLES, _SAMPLE = 4, 2048
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"  # no name, no time, no operating system
_STORED = 2**15
_STORED_HEADER = struct.pack("<BHH", 0, _STORED, _STORED ^ 0xFFFF)
_LAST_DEFLATE_BLOCK = b"\x03\0"


def packed_manifest(manifest: Manifest) -> bytes:
    """The manifest that travels. It says neither when nor in which run the files were curated."""
    about = manifest.about | {"checkpoint_id": "", "created_at": "1970-01-01T00:00:00Z"}
    return replace(manifest, about=about).encode()


def pack(folder: Path, manifest: Manifest, out: BinaryIO) -> str:
    """Hashes each file again as it goes in. Returns the SHA-256 of the tarball."""
    digest = hashlib.sha256()
    for piece in read_ahead(_gzip(_blocks(_tar(folder, manifest))), depth=4):
        digest.update(piece)
        out.write(piece)
    return digest.hexdigest()


def _tar(folder: Path, manifest: Manifest) -> Iterator[bytes]:
    text = packed_manifest(manifest)
    for entry in sorted([*manifest.files, Entry(MANIFEST, "", len(text))]):
        if entry.path == MANIFEST:
            yield _header(entry, 0o644)
            yield text
        else:
            yield from _file(f"{folder}/{entry.path}", entry)
        yield bytes(-entry.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _header(entry: Entry, mode: int) -> bytes:
    info = tarfile.TarInfo(entry.path)
    info.size, info.mode = entry.size, mode
    return info.tobuf(tarfile.PAX_FORMAT, "utf-8")


def _file(path: str, entry: Entry) -> Iterator[bytes]:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        raise BadBundle(f"{entry.path!r} was removed after it was curated; curate again") from None
    yield _header(entry, plain_mode(status.st_mode))
    digest = hashlib.sha256()
    for piece in file_pieces(path) if status.st_size == entry.size else ():
        digest.update(piece)
        yield piece
    if (digest.hexdigest(), status.st_size) != (entry.sha256, entry.size):
        raise BadBundle(f"{entry.path!r} was changed after it was curated; curate again")


def _blocks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut at fixed offsets, so that the result does not depend on how the reads fell."""
    parts: list[memoryview] = []
    room = _BLOCK
    for piece in pieces:
        view = memoryview(piece)
        while len(view) >= room:
            yield b"".join([*parts, view[:room]])
            parts, view, room = [], view[room:], _BLOCK
        parts.append(view)
        room -= len(view)
    yield b"".join(parts)


def _gzip(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """One gzip stream, whose blocks are deflated side by side."""
    yield _GZIP_HEADER
    checksum = size = 0
    workers = min(os.cpu_count() or 1, 8)
    pending: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for block in blocks:
            pending.append(pool.submit(_deflate, block))
            checksum, size = zlib.crc32(block, checksum), size + len(block)
            if len(pending) > workers + 2:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    yield _LAST_DEFLATE_BLOCK + struct.pack("<II", checksum, size % 2**32)


def _deflate(block: bytes) -> bytes:
    """Data that hardly shrinks, such as weights or images, is stored: deflating it is slowest and gains least."""
    sample = b"".join(block[start : start + _SAMPLE] for start in range(0, len(block), _BLOCK // _SAMPLES))
    if len(block) == _BLOCK and len(zlib.compress(sample, 1)) >= 0.9 * len(sample):
        # Framed here, since zlib copies a block several times even at level 0.
        view = memoryview(block)
        return _STORED_HEADER.join([b"", *(view[at : at + _STORED] for at in range(0, _BLOCK, _STORED))])
    deflater = zlib.compressobj(6 if len(block) < _BLOCK else 1, wbits=-15)
    return deflater.compress(block) + deflater.flush(zlib.Z_SYNC_FLUSH)
