"""Text as people save it, and text cut to size."""

import difflib
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from ari_shared.errors import BadInput, NotFound

MAX_TEXT_BYTES = 16 * 2**20
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_LEGACY_ENCODINGS = [*_WIDE_ENCODINGS, "cp932", "gb18030", "cp1252"]
_LISTING = r"\\begin\{([Vv]erbatim|lstlisting|minted)\}(?s:.*?)\\end\{\2\}|\\verb([^\w\s]).*?\3"
_LATEX_COMMENT = re.compile(rf"({_LISTING}|\\.)|%.*(?:\n[ \t]*(?=\S))?")


def decode(data: bytes, name: str = "the text") -> str:
    """Decode a file from any editor, giving LF line ends and no byte-order mark."""
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        from charset_normalizer import from_bytes

        guess = from_bytes(data, cp_isolation=_WIDE_ENCODINGS if b"\0" in data else _LEGACY_ENCODINGS).best()
        if guess is None:
            raise BadInput(f"{name} is not text in an encoding that ARI knows; save it as UTF-8")
        text = str(guess)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Read a file that a person wrote."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist") from None
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    if len(data) > limit:
        raise BadInput(f"{path} is larger than the limit of {limit:,} bytes")
    return decode(data, str(path))


def shorten(text: str, limit: int) -> str:
    """Keep the beginning and the end, and say how much was cut."""
    if len(text) <= limit:
        return text
    kept = max(limit - 40, 2)
    head = kept // 2
    return f"{text[:head]}\n[... {len(text) - kept:,} characters cut ...]\n{text[head - kept :]}"


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def without_latex_comments(latex: str) -> str:
    """In a code listing, a percent sign is code."""
    return _LATEX_COMMENT.sub(lambda found: found[1] or "", latex)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message about an unknown name."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
