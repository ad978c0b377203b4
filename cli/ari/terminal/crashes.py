"""What a user is told of an exception that nothing expected."""

import sys
import tempfile
import traceback
from importlib import metadata

from ari_shared.base.errors import AriError, first_of
from ari_shared.base.text import one_line


def explain(error: Exception) -> str:
    """One line. The traceback goes to a file that only its user can read, without the arguments, which may be keys."""
    cause = first_of(error)
    if isinstance(cause, AriError | OSError):
        return str(cause)
    what = f"unexpected {type(cause).__name__}: {one_line(str(cause), 200)}"
    try:
        with tempfile.NamedTemporaryFile("w", prefix="ari-crash-", suffix=".log", delete=False) as log:
            log.write(f"ARI {metadata.version('ari-research')}, Python {sys.version}\n")
            traceback.print_exception(error, file=log)
    except OSError as failure:
        return f"{what} (its traceback could not be saved: {failure.strerror})"
    return f"{what}. This is a bug in ARI; the details are in {log.name}"
