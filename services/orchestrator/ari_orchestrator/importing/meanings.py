"""Rows that are not what they seem: an experiment that crashed, or a statistic of the other rows."""

import math
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

from ari_shared.base import tables
from ari_shared.base.delimited import is_missing

_FAILURE = re.compile(
    r"\b(crash|fail|error|exception|time[d _-]*out|oom|out of memory|kill|diverg|abort|cancel|invalid|skip|dnf)"
    r"(s|e|e?d|es|l?ed|ure)?\b|失敗|失败",
    re.I,
)
_UNFINISHED = re.compile(r"running|pending|queued", re.I)
_NONE_FAILED = re.compile(r"\b(no|0|zero|without) (error|fail|crash|exception|skip)\w*", re.I)
_STATUS = re.compile(r"(.*_)?(status|state|outcome|result|verdict|状態|状态)")
_SUCCESS = ("ok", "success", "succeeded", "valid", "passed", "completed", "finished")
_EXIT = ("exit", "exit_code", "exit_codes", "exitcode", "exit_status", "returncode", "return_code", "rc")
_TOTALS = re.compile(r"(grand |sub)?totals?|overall|合計|合计")
_ONLY_SUMMARIES = re.compile(
    rf"{_TOTALS.pattern}|std\.? ?(dev|err)?\.?|stdevp?|s\.?d\.?|sem|standard (deviation|error)|variance|count"
    r"|標準偏差|标准差"
)
_STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    r"mean|average|avg\.?|平均值?|平均値|": statistics.fmean,
    r"sum|all|": math.fsum,
    r"median|50%|中央値": statistics.median,
    r"min(imum)?|best|worst": min,
    r"max(imum)?|best|worst": max,
}


def says_failure(cell: object) -> bool:
    return isinstance(cell, str) and _FAILURE.match(cell.strip()) is not None


def failure_in(row: Mapping[str, object], measured: set[str]) -> str:
    """What says that the row's experiment failed. Its numbers are then placeholders."""
    only_zeros = not any(tables.number(row[name]) for name in measured)
    for name, cell in row.items():
        text = "" if is_missing(cell) else str(cell).strip()
        said = (only_zeros or is_status(name)) and _FAILURE.search(_NONE_FAILED.sub("", text))
        said = said or (is_status(name) and _UNFINISHED.fullmatch(text))
        exited = name in _EXIT and any(tables.numbers(cell if isinstance(cell, list) else [cell]))
        denied = name in _SUCCESS and text.lower() in ("false", "no", "0", "0.0")
        raised = name in ("error", "exception") and name not in measured and text.lower() not in ("", "false", "no")
        if said or denied or raised or exited:
            return f"{name} is {text}"
    return ""


def is_bookkeeping(name: str) -> bool:
    return name in _SUCCESS or name in _EXIT


def is_status(name: str) -> bool:
    return _STATUS.fullmatch(name) is not None


def names_a_statistic(label: str) -> bool:
    word = label.lower()
    return bool(word) and any(re.fullmatch(one, word) for one in [_ONLY_SUMMARIES.pattern, *_STATISTICS])


def summaries(labels: Sequence[str], columns: Sequence[Sequence[object]]) -> set[int]:
    """The places of such rows. `mean` or `max` may be a method too, so its numbers have to be that statistic."""
    words = [label.lower().rstrip(":") for label in labels]
    named = {at for at, word in enumerate(words) if names_a_statistic(word)}
    last = max((at for at, word in enumerate(words) if word and at not in named), default=-1)

    def is_sure(at: int) -> bool:
        """Alone among the methods, `std`, `SD` or `count` is one of them."""
        is_apart = at > last or words.count(words[at]) > 1 or named & {at - 1, at + 1}
        return bool(_TOTALS.fullmatch(words[at]) or (_ONLY_SUMMARIES.fullmatch(words[at]) and is_apart))

    sure = set(filter(is_sure, named))
    named -= sure
    unnamed_last = {len(words) - 1} if not words[-1] and words.count("") == 1 else set()
    data = [at for at in range(len(words)) if at not in sure | named | unnamed_last]

    def sums_up(at: int) -> bool:
        candidates = [compute for pattern, compute in _STATISTICS.items() if re.fullmatch(pattern, words[at])]
        return any(all(_is(compute, cells, data, at) for cells in columns) for compute in candidates)

    beside = {at for at in named if sure & {at - 1, at + 1} and at > max(data, default=at)}
    return sure | beside | {at for at in named | unnamed_last if len(data) > 1 and columns and sums_up(at)}


def _is(compute: Callable[[Sequence[float]], float], cells: Sequence[object], data: list[int], at: int) -> bool:
    """As far as the cell's digits tell."""
    values, value = tables.numbers(cells[place] for place in data), tables.number(cells[at])
    if value is None or not values:
        return True
    last_digit = 10.0 ** int(Decimal(str(cells[at])).as_tuple().exponent)
    return math.isclose(compute(values), value, rel_tol=1e-9, abs_tol=last_digit / 2 + 1e-12)
