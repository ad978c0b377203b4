"""Bytes in pieces, so that memory does not grow with a bundle."""

import queue
import threading
import zlib
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

from ari_shared.bundle.manifest import BadBundle

PIECE = 2**18


def file_pieces(path: Path | str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        while piece := file.read(PIECE):
            yield piece


def inflated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(wbits=31)
    try:
        for piece in pieces:
            while piece:
                if inflater.eof:  # gzip allows padding, and one stream after another
                    if not (piece := piece.lstrip(b"\0")):
                        break
                    inflater = zlib.decompressobj(wbits=31)
                yield inflater.decompress(piece, 4 * PIECE)
                piece = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        yield inflater.flush()
    except zlib.error as error:
        raise BadBundle(f"the archive is corrupt: {error}") from error
    if not inflater.eof:
        raise BadBundle("the archive is cut short")


def read_ahead(pieces: Iterator[bytes], depth: int = 8) -> Generator[bytes, None, None]:
    """Make the pieces in a thread, so that fetching and inflating overlap hashing and writing."""
    ready: queue.Queue[bytes | Exception | None] = queue.Queue(depth)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for piece in pieces:
                ready.put(piece)
                if abandoned.is_set():
                    return
            ready.put(None)
        except Exception as error:  # noqa: BLE001 (the reader raises it)
            ready.put(error)

    threading.Thread(target=produce, daemon=True).start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        abandoned.set()
        while not ready.empty():  # frees a producer that waits for room
            ready.get()


class Tape:
    """A file that only moves forward. `tarfile` reads headers from it, and content is taken without copying."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._view = memoryview(b"")
        self._position = 0
        self.allowance = PIECE
        """Bytes that `read` may still return. `tarfile` would hold a header of any size in memory."""

    def take(self, size: int) -> Iterator[memoryview]:
        """Fewer bytes only at the end."""
        while size > 0:
            if not self._view:
                if (piece := next(self._pieces, None)) is None:
                    return
                self._view = memoryview(piece)
            part, self._view = self._view[:size], self._view[size:]
            size -= len(part)
            self._position += len(part)
            yield part

    def read(self, size: int) -> bytes:
        self.allowance -= size
        if self.allowance < 0:
            raise BadBundle(f"the archive has a header larger than {PIECE:,} bytes")
        return b"".join(self.take(size))

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise BadBundle("the archive is corrupt: its members overlap")
        self.read(position - self._position)
