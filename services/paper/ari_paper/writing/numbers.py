"""Which typed numbers a writer may keep. This spares the gate work; it is the gate that decides."""

import re
from collections.abc import Collection, Iterator

from ari_paper.science.context import Context

MASK = "[…]"
NUMBER = re.compile(
    r"(?<![A-Za-z0-9_.])(?P<number>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.(?P<fraction>\d+))?"
    r"(?:[eE](?P<exponent>[-+]?\d{1,3}))?)(?:(?<=(?<!\d)10)\^(?P<power>\d{1,2}|\{-?\d{1,2}\}))?"
)
_POWER = re.compile(r"(\d{1,3})\s*(?:\^|\*\*)\s*\{?(\d{1,2})\b\}?")
_REST_OF_WORD = re.compile(r"^(?:[.^]?[A-Za-z0-9])+")
_SUPPORTED = re.compile(
    r"\[\[.*?\]\]|\[@[^\]]*\]|^\s*\d+[.)] |https?://\S+|95\s?\\?%(?=.{0,20}(?:interval|CI|区間|区间))"
    r"|(?<=[A-Za-z]{2})-\d+\b(?![.%]\d)",
    re.MULTILINE,
)
_MATH = re.compile(r"\$\$.+?\$\$|\$[^$\n]+\$|\\\(.+?\\\)|\\\[.+?\\\]|\\begin\{(\w+\*?)\}.+?\\end\{\1\}", re.DOTALL)
_RESULT_UNITS = (
    r"\\?%|％|[x×](?![A-Za-z]|\s*\d)|\\times(?!\s*\d)|"
    r"-?fold(?![ -](?:cross|CV))|times|percent|[mnuµ]?s\b|(?:milli|micro)?seconds?|倍|秒"
)
_COUNT = re.compile(r"\b\d+ [a-z]{3,}")
_IN_WORDS = re.compile(
    r"\b(?:twice|(?:two|three|four|five|six|seven|eight|nine|ten|twenty|\w+ty|hundred|thousand)"
    r"(?:[- ]?fold| percent| times(?= (?:as|\w+er|more|less)\b))|orders? of magnitude)(?<!twice)|\btwice as\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Za-z]\.[a-z]\.)(?<!\bal\.)(?<!\d\.)\s+|(?<=\d\.)\s+(?=[A-Z])|(?<=[。！？])"
)


def numbers_in(value: object) -> Iterator[float]:
    """Every number in a text or a JSON value, without its sign if it is in text."""
    if isinstance(value, str):
        yield from (_value(found) for found in NUMBER.finditer(re.sub(r"(?<=\d)_(?=\d)", "", value)))
        yield from (float(base) ** int(power) for base, power in _POWER.findall(value))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(item)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield float(value)


def sentences(paragraph: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(paragraph) if sentence.strip()]


def _value(found: re.Match[str]) -> float:
    return float(f"1e{found['power'].strip('{}')}" if found["power"] else found["number"].replace(",", ""))


class Settings:
    """The numbers that a run recorded as settings. One that is written as a result is not excused by them."""

    def __init__(self, context: Context, refused: Collection[float] = ()) -> None:
        params = [one.params for one in context.configurations]
        recorded = [context.goal, context.sources, context.baseline_sources, params]
        counts = [context.node_count, len(context.configurations), context.reruns.runs if context.reruns else 0]
        self._known, self._refused = set(numbers_in([recorded, counts])), refused
        self._counted = set(_COUNT.findall(context.goal.lower()))
        names = [re.escape(name).replace("_", r"[_ ]") for name in [context.metric.key, *context.other_metrics]]
        units = "|".join(
            [_RESULT_UNITS, *([rf"{re.escape(context.metric.unit)}(?![A-Za-z0-9])"] if context.metric.unit else [])]
        )
        self._unit = re.compile(rf"[\s$]*(?:\\,)?(?:{units})")
        self._metric = re.compile(rf"\b(?:{'|'.join(names)})`?\s*(?:of|is|was|to|from|at|[=:])\W*$", re.IGNORECASE)

    def unsupported(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self._spans(text)]

    def masked(self, text: str) -> str:
        """For quoting a name or an error message, whose numbers nothing verifies."""
        for start, end in reversed(self._spans(text)):
            text = f"{text[:start]}{MASK}{_REST_OF_WORD.sub('', text[end:])}"
        return text

    def without_unsupported(self, text: str) -> str:
        """Less each sentence that holds such a number."""
        paragraphs = []
        for paragraph in re.split(r"\n\s*\n", text):
            if self._spans(paragraph):
                lines = re.split(r"\n(?=\s*(?:[-*]|\d+[.)]) )", paragraph)
                kept = (" ".join(one for one in sentences(line) if not self._spans(one)) for line in lines)
                paragraph = "\n".join(filter(None, kept))
            paragraphs.append(paragraph)
        return "\n\n".join(filter(None, paragraphs)).strip()

    def _spans(self, text: str) -> list[tuple[int, int]]:
        bare = _SUPPORTED.sub(lambda found: " " * len(found[0]), text)
        formulas = [found.span() for found in _MATH.finditer(bare)]
        spans = [found.span() for found in _IN_WORDS.finditer(bare)]
        for found in NUMBER.finditer(bare):
            unit = self._unit.match(bare, found.end())
            in_formula = any(start < found.start() < end for start, end in formulas)
            structural = in_formula and _value(found) in range(11)
            # "The sum of radii of 26 circles" only counts what the goal counts.
            counted = (count := _COUNT.match(bare.lower(), found.start())) and count[0] in self._counted
            is_result = unit or (not counted and self._metric.search(bare[max(found.start() - 60, 0) : found.start()]))
            if is_result or _value(found) in self._refused or not (structural or _value(found) in self._known):
                spans.append((found.start(), unit.end() if unit and "$" not in unit[0] else found.end()))
        return sorted(spans)
