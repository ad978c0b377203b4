"""The failures that have a name. Each keeps its class and message across the bus."""

from typing import ClassVar


class AriError(Exception):
    """A failure whose message tells the user what happened and what to do."""

    code: ClassVar[str] = "failed"
    exit_code: ClassVar[int] = 1


class BadInput(AriError):
    """Bad usage, bad input or a failed verification. Trying again cannot help."""

    code = "bad_input"
    exit_code = 2


class NotFound(BadInput):
    code = "not_found"


class TooNew(BadInput):
    """A later ARI wrote it. Over the bus it is plain bad input."""


class Unauthorized(BadInput):
    """The API does not know who is asking."""

    code = "unauthorized"


class Forbidden(BadInput):
    """The lab does not allow it."""

    code = "forbidden"


class Conflict(AriError):
    """Someone else holds the thing, or it is in the wrong state."""

    code = "conflict"


class Unavailable(AriError):
    """Something is down for now. The task is tried again."""

    code = "unavailable"


class MachineFailed(AriError):
    """A full disk, a lost node, a sandbox that does not start. It is no result: the run stops, to be resumed."""

    code = "machine_failed"


class ModelRefused(AriError):
    """The provider will serve no call: a wrong key, a wrong model name, no credit, or down past the deadline."""

    code = "model_refused"


class UsageLimit(ModelRefused):
    """A coding agent's allowance is used up for now. Nothing has failed."""

    code = "usage_limit"


class BadReply(AriError):
    """The model gave no usable reply to this prompt, though it was asked again."""

    code = "bad_reply"


class BudgetSpent(AriError):
    code = "budget_spent"


class Cancelled(AriError):
    """The bus's word for a task that one of its callers withdrew. Any other caller sends it again."""

    code = "cancelled"


class Blocked(AriError):
    """The claim gate refused the paper."""

    code = "blocked"
    exit_code = 3


ENDS_EVERY_STEP = (ModelRefused, BudgetSpent, Cancelled, Unavailable, MachineFailed)
"""No other step would fare better, so these are never recorded as one step's failure."""


def from_code(code: str, message: str) -> AriError:
    kinds = (one for one in globals().values() if isinstance(one, type) and issubclass(one, AriError))
    return next((kind for kind in kinds if kind.code == code), AriError)(message)


def first_of(error: BaseException) -> BaseException:
    """A group of errors counts as its first."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
