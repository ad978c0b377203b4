"""A log of bounded size. It keeps the beginning, and the end, where results and errors are."""

from pathlib import Path

from ari_gateway.launch import FLOOD_FACTOR


class Log:
    def __init__(self, path: Path, limit: int) -> None:
        self._file = path.open("wb")
        self._limit, self._half = limit, max(limit // 2, 1)
        self._tail = bytearray()
        self._seen = 0

    @property
    def flooded(self) -> bool:
        return self._seen > self._limit * FLOOD_FACTOR

    def write(self, data: bytes) -> None:
        room = max(self._half - self._seen, 0)
        self._seen += len(data)
        if room:
            self._file.write(data[:room])
            self._file.flush()  # unbuffered, a disk that fills would cut it short with no error
        self._tail += data[room:]
        del self._tail[: -self._half]

    def close(self) -> None:
        with self._file:
            if (cut := self._seen - self._half - len(self._tail)) > 0:
                self._file.write(f"\n[{cut:,} bytes cut]\n".encode())
            self._file.write(self._tail)
