"""Tables as schedulers print them: any separator, with or without a header, after any banner."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

_SEPARATORS = ("\x1f", "^^^", "|", "\t")


@dataclass(frozen=True)
class Layout:
    own: Sequence[str]
    """The columns that we ask for. The first two are `id` and `state`."""
    headings: dict[str, str]
    """Upper-case headings, and our names for them."""
    job_id: re.Pattern[str]
    states: Collection[str]

    def is_state(self, field: str) -> bool:
        return field.partition(" ")[0].rstrip("+") in self.states


@dataclass(frozen=True)
class Row:
    named: dict[str, str]
    fields: list[str]


def rows(text: str, layout: Layout, asked: Collection[str] = ()) -> Iterator[Row]:
    """Lines that have both a job id and a known state. Others are banners, notices or continuations."""
    header: list[str] = []
    for line in text.split("\n"):
        separator = next((one for one in _SEPARATORS if one in line), None)
        fields = [field.strip() for field in line.split(separator)]
        names = [layout.headings.get(field.upper(), "") for field in fields]
        if "id" in names and "state" in names:
            header = names
            continue
        # Without a separator a column may be blank or hold spaces, so only those up to the state are in their places.
        columns = header if separator or not header else header[: header.index("state") + 1]
        named = dict(reversed(list(zip(columns, fields, strict=False))))
        if not header and len(fields) == len(layout.own):
            named = dict(zip(layout.own, fields, strict=True))
        if not (layout.job_id.fullmatch(named.get("id", "")) and layout.is_state(named.get("state", ""))):
            named = _inferred(fields if separator or layout.job_id.fullmatch(line.split()[0] if fields else "") else [],
                              layout, asked)  # fmt: skip
        if named:
            yield Row(named, fields)


def _inferred(fields: list[str], layout: Layout, asked: Collection[str]) -> dict[str, str]:
    ids = [field for field in fields if layout.job_id.fullmatch(field)]
    states = [field for field in fields if layout.is_state(field)]
    if not ids or not states:
        return {}
    ours = [one for one in ids if one.partition(".")[0] in asked]
    first = [fields[0]] if fields[0] in ids and len(fields[0]) > 3 else []
    return {"id": (first or ours or [max(ids, key=len)])[0], "state": max(states, key=len)}
