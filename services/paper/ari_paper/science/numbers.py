"""Every quantity in ARI's own prose is a fact, a setting or a quotation. This finds those that are none."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ari_paper.science.context import Context
from ari_paper.science.relations import is_relation, states_result, terms_of
from ari_paper.science.sentences import CODE, MATH, SENTENCE_END, blanked, keeping, sentences
from ari_paper.science.versions import Versions
from ari_shared.prose.number_words import cardinals
from ari_shared.prose.numbers import scan_text
from ari_shared.prose.units import NONE, unit_at
from ari_shared.science.declared_settings import reads_as_result

NUMBER = re.compile(
    r"(?<![A-Za-z0-9_.])(?P<number>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.(?P<fraction>\d+))?"
    r"(?:[eE](?P<exponent>[-+]?\d{1,3}))?)(?:(?<=(?<!\d)10)\^(?P<power>\d{1,2}|\{-?\d{1,2}\}))?"
)
SETTING = re.compile(r"\[\[ *setting: *([^\[\]\n]+?) *\]\]")
_NO_QUANTITY = re.compile(
    r"\[\[(?! *setting:).*?\]\]|\[@[^\]]*\]|^\s*\d+[.)] |https?://\S+|95\s?\\?%(?=.{0,20}(?:interval|CI|区間|区间))"
    r"|\b[A-Z][A-Za-z]+-\d+\b(?![.%]\d|%)|\b(?:8|16|32|64|128|256|512)-bit\b|\b[123]D\b",
    re.MULTILINE,
)
_POWER = re.compile(r"(\d{1,3})\s*(?:\^|\*\*)\s*\{?(\d{1,2})\b\}?")
_SCRIPT = re.compile(r"[_^](?:\{[^{}]*\}|\d)")
_OF_MATHEMATICS = (0, 0.5, 1, 2)
"""Any other number in a formula must be a setting."""
_CONDITION = re.compile(r"\b(?:if|when|whenever|unless|until|while|such that) \Z", re.IGNORECASE)
_ROMAN = re.compile(
    r"(?<![\w-])(?:(?!(?:IV|VI)\b(?! of | times| runs))(?=[IVX]{2})X{0,3}(?:I[XV]|V?I{0,3})(?!\w|-(?!fold))"
    r"|(?i:[ivxlc]+)(?=(?: times|[ -]fold| percent) (?:faster|slower|better|worse|lower|higher))|[Ⅰ-ⅿ]+)"
)
_LABELLED = re.compile(
    r"(?:\b(?!(?:All|In|On|Of|By|The|About|Only) )[A-Z][\w.]*|\b(?:type|phase|stage|class|level|part|step|variant)e?s?)"
    r" (?:[IVX]+(?:,|,? and|,? or| to) )*\Z|\(\Z"
)
_SHARE = re.compile(r"\]{0,2}\$? (?:\w+ )?(?:out )?(?:of|in) (?:the |every |all )?(?:\[\[setting: |\$)?", re.IGNORECASE)
_GROUPS = re.compile(r" (?:batche|block|chunk|group|set|shard)s of (?!the |every |all )")
_PROPORTION = re.compile(
    r"\b(?:twice|thrice|half|halv(?:es?|ed|ing)|(?:doubl|tripl|quadrupl)(?:e[sd]|ing)|orders? of magnitude|dozens?"
    r"|(?:hundred|thousand|million|billion)s?|(?:a|one)[ -](?:third|quarter|fifth|tenth)(?= of| as|[.,])|but one)\b"
    r"|\b(?:under|within|than) an? (?:\w*second|minute|hour)\b(?! [a-z])"
    r"|[一二三四五六七八九十百]+[回次件个]中|分[の之][一二三四五六七八九]|半分|一半",
    re.IGNORECASE,
)
_COMPARING = re.compile(r"\b(?:faster|slower|quicker|speed-?up|as (?:fast|quick)|wins|won|outperform\w*|beats?)\b")
_OUTCOME = re.compile(
    rf"{_COMPARING.pattern}|\b(?:win|loses|lost|ahead|fastest|lower(?:s|ed)?|higher|better|worse|help(?:s|ed)|hurts?"
    r"|harm(?:s|ed)|improve[sd]|succeed(?:s|ed)|fail(?:s|ed)|converge[sd])\b(?! bound| is better)(?<!er is better)"
)
_THROUGHOUT = re.compile(
    r"\b(?:(?:all|all of|each of|every one of)(?: the)?|in|on|wins?|won|loses|lost) \Z", re.IGNORECASE
)
_ALL = re.compile(r"\b(?:all|of)(?: the)? \Z", re.IGNORECASE)
_HOW_OFTEN = re.compile(
    r"\b(?:in|on|across|wins?|won|loses|lost) (?:every|each|all|most|no|none|any|(?:nearly|almost) (?:every|all))\b"
    r"(?: (?:one|single|of|the|our|these))*(?P<what>(?: [\w-]+){1,2})"
    r"|\b(?:always|never|invariably|without exception)\b",
    re.IGNORECASE,
)
_PRINTS_A_COUNT = re.compile(r"\[\[[^\[\]]*, *(?:count|ties)\b")
_SUPPOSED = re.compile(r"\b(?:H\d+|whether|if|hypothes\w+|predict\w*|expect\w*|may|might|could|would)\b|\?")
_GLOSS_END = re.compile(r"[,;:]|\b(?:for|at|with|in|on|over|after|by|when|if|from)\b")
_OF_THE_TEXT = r"sided|reasons?|ways?|questions?|contributions?|findings?|limitations?|caveats?|steps?|parts?|stages?"
_TYPED = "is typed in: name a [[fact]], write a setting as [[setting: …]], or leave it out"
_TALLY = "counts outcomes: name a [[comparison]], with `count` for conditions, or leave the number out"


class Fault(NamedTuple):
    start: int
    end: int
    why: str


def numbers_in(value: object) -> Iterator[float]:
    """Every number in a text or a JSON value, without its sign if it is in text."""
    if isinstance(value, str):
        yield from (_value(found) for found in NUMBER.finditer(re.sub(r"(?<=\d)_(?=\d)", "", value.replace("..", " "))))
        yield from (float(base) ** int(power) for base, power in _POWER.findall(value))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(item)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield float(value)


def _value(found: re.Match[str]) -> float:
    return float(f"1e{found['power'].strip('{}')}" if found["power"] else found["number"].replace(",", ""))


class Settings:
    """The numbers that a run recorded about its own set-up.

    A passage that `describes` the method may state the constants of the code. Any other may state only what the goal
    and the designs fixed, since among results nearly any number is also a constant of some program. A sentence that
    says which did better describes nothing, wherever it stands.
    """

    def __init__(self, context: Context) -> None:
        self._context, self.versions = context, Versions(context)
        counts = [context.node_count, len(context.configurations), context.reruns.runs if context.reruns else 0]
        counts += context.seeds
        self._fixed = f"{context.goal}\n{' '.join(level for levels in context.factors.values() for level in levels)}"
        self._known = {
            *numbers_in([self._fixed, [one.params for one in context.configurations], counts]),
            *context.sizes,
        }
        sizes: list[tuple[str, float]] = [
            (word, len(levels)) for name, levels in context.factors.items() for word in (name, context.called(name))
        ]
        sizes += [(word, runs) for word in ("seeds", "runs", "reruns") for runs in counts[2:]]
        sizes += [("hypotheses", context.hypotheses)]
        self._counts = {(word[:4].lower(), size) for word, size in sizes}
        self._trials = {word for word, _ in self._counts} | {
            "run",
            "tria",
            "case",
            "cond",
            "fold",
            "repe",
            "comp",
            "sett",
        }
        words = re.findall(
            r"[a-z]+", " ".join(["time", context.metric.key, context.called(context.metric.key)]).lower()
        )
        self._measured = {*words, *(word[0] for word in words)}
        measures = ["time", "speed-?up", *(re.escape(context.called(key)) for key in context.metrics)]
        self._measure = re.compile(rf"\b(?:run)?(?:{'|'.join(measures)})(?:e?s)?\b", re.IGNORECASE)
        self._own_words = set(re.findall(r"\w+", " ".join([self._fixed, *context.names.values()])))
        numbered = (name.removeprefix("the ") for name in context.names.values() if NUMBER.search(name))
        named = "|".join(map(re.escape, sorted(numbered, key=len, reverse=True))) or "(?!)"
        self._names = re.compile(rf"(?<![\w.])(?:{named})(?![A-Za-z0-9])", re.IGNORECASE)

    def unsupported(self, text: str) -> list[str]:
        return [text[one.start : one.end] for one in self.faults(text)]

    def reported(self, text: str) -> list[str]:
        """For a figure's words, which declare nothing."""
        return self.unsupported(self.declared(text, every=True))

    def without_unsupported(self, text: str) -> str:
        """For prose that is not markup: less each sentence with a number that is no setting."""
        return keeping(text, lambda sentence: not self.reported(sentence))

    def declared(self, text: str, *, every: bool = False) -> str:
        """With the numbers that may be typed as they are, or with `every` one, written as settings."""
        bare = blanked(MATH, blanked(CODE, blanked(SETTING, self._quantities(text))))
        spans = [found.span() for found in self._names.finditer(bare)]
        numbers = NUMBER.finditer(blanked(self._names, bare))
        spans += [found.span() for found in numbers if every or self._is_the_goals(found)]
        for start, end in sorted(spans, reverse=True):
            text = f"{text[:start]}[[setting: {text[start:end]}]]{text[end:]}"
        return text

    def glossed(self, text: str) -> set[str]:
        """The symbols that it gives to measured things, as in "let $u$ be the baseline's time"."""
        found = set[str]()
        for sentence in sentences(text):
            masked = blanked(MATH, sentence, "\0")
            for formula in MATH.finditer(sentence):
                before, after = _GLOSS_END.split(masked[: formula.start()])[-1], masked[formula.end() :]
                words = f"{before} {_GLOSS_END.split(after.removeprefix(' for'))[0]}"
                if not is_relation(formula[0]) and len(terms_of(formula[0])) == 1 and self._measure.search(words):
                    found |= terms_of(formula[0])
        return found

    def tallies(self, sentence: str, *, describes: bool) -> Iterator[Fault]:
        """ "In every run" is a count too. It may stand beside the fact that prints that count, or in a supposition."""
        if _PRINTS_A_COUNT.search(sentence) or _SUPPOSED.search(sentence):
            return
        for found in _HOW_OFTEN.finditer(sentence):
            if found["what"] is None:
                is_tally = bool(_OUTCOME.search(sentence[found.end() : found.end() + 40])) and not describes
            else:
                counts_trials = any(noun[:4] in self._trials for noun in found["what"].lower().split())
                is_tally = counts_trials and (not describes or bool(_OUTCOME.search(sentence)))
            if is_tally:
                yield Fault(*found.span(), _TALLY)

    def faults(self, text: str, *, describes: bool = True, glossed: Collection[str] = ()) -> list[Fault]:
        bare = blanked(self._names, self._quantities(text))
        describes = describes and not _COMPARING.search(bare)
        formulas, declared, code = ([one.span() for one in kind.finditer(bare)] for kind in (MATH, SETTING, CODE))
        faults = list(self._in_words(blanked(CODE, bare), describes))
        faults += [
            Fault(start, end, "relates measured things: name a [[comparison]] instead")
            for start, end in formulas
            if states_result(SETTING.sub(r"\1", bare[start:end]), self._measured, glossed)
            and not (describes and _CONDITION.search(bare[:start]))
        ]
        for found in NUMBER.finditer(MATH.sub(lambda formula: blanked(_SCRIPT, _plain_power(formula[0])), bare)):
            formula = next((bare[a:b] for a, b in formulas if a < found.start() < b), "")
            is_declared = any(a < found.start() < b for a, b in declared + code) or self._is_the_goals(found)
            why = self._of_term(found, formula, describes) if formula else _TYPED
            if is_declared or (formula and not why and _value(found) not in _OF_MATHEMATICS):
                why = (formula and why) or self._of_setting(found, describes)
            if why:
                faults.append(Fault(found.start(), unit_at(bare, found.end())[1], why))
        return sorted(faults)

    def _quantities(self, text: str) -> str:
        return blanked(_NO_QUANTITY, self.versions.blanked(text))

    def _is_listed(self, count: float, before: str, after: str) -> bool:
        """As many as the code lists, in a sentence that does not say how they came out."""
        nouns = [noun for noun in re.findall(r"[a-z]+", after.lower())[:2] if not self._measure.fullmatch(noun)]
        is_listed = any(count in self._context.listed.get(noun.removesuffix("s"), ()) for noun in nouns)
        return is_listed and not (_OUTCOME.search(before + after) or _ALL.search(before))

    def _is_the_goals(self, found: re.Match[str]) -> bool:
        """As in "the sum of radii of 26 circles"."""
        counted = re.compile(r"\S+ [a-z]{3,}").match(found.string, found.start())
        return bool(counted and re.search(rf"(?<![\d.,]){re.escape(counted[0])}", self._fixed))

    def _of_term(self, found: re.Match[str], formula: str, describes: bool) -> str:
        return "" if describes or (_value(found) in (0, 1) and not re.search(r"[=<>≈]|\\approx", formula)) else _TYPED

    def _of_setting(self, found: re.Match[str], describes: bool) -> str:
        value, (before, after) = _value(found), _around(found.string, *found.span())
        unit, known = unit_at(after, 0)[0], self._known | set(self._context.constants if describes else ())
        known |= {value} if unit == NONE and self._is_listed(value, before, after) else set()
        if value not in known and not (unit.symbol == "%" and round(value / 100, 12) in known):
            where = "the goal or the code" if describes else "the goal; the code's constants belong in the method"
            return f"is not in {where}"
        is_fixed = any((one.value, one.unit) == (value, unit) for one in scan_text(self._fixed))
        if self._is_tally(before, after):
            return _TALLY
        counted = re.match(r" [a-z]{3,}", after)
        if counted and unit == NONE and re.search(rf"(?<![\d.,]){re.escape(found[0] + counted[0])}", self._fixed):
            return ""  # the goal counts the same thing
        if (unit != NONE and not (describes or is_fixed)) or self._is_result(value, before, after):
            return "reads as a result: name a [[fact]], or reword it as a rule of the program"
        return ""

    def _is_result(self, value: float, before: str, after: str) -> bool:
        """A share has a whole that is no smaller: "2 of the 3 runs", but not "178 wines in 3 classes".

        Nor is "20 batches of 1000 rows" one, unless the sentence says how they came out.
        """
        is_size = _GROUPS.match(after) and not _OUTCOME.search(before + after)
        rest = after[share.end() :] if not is_size and (share := _SHARE.match(after)) else ""
        wholes = [count for start, _, count in cardinals(rest) if start == 0]
        wholes += [_value(digits)] if (digits := NUMBER.match(rest)) else []
        is_share = any(whole >= value for whole in wholes)
        return is_share or reads_as_result(before, after, self._context.metrics, self._context.metric.unit)

    def _is_tally(self, before: str, after: str) -> bool:
        """A design's own count is a result once it says how often something came out so: "wins in all seven runs"."""
        nouns = re.findall(r"[a-z]+", after.lower())[:2]
        counts_trials = any(
            noun[:4] in self._trials or noun.removesuffix("s") in self._context.listed for noun in nouns
        )
        return counts_trials and bool(_THROUGHOUT.search(before) and _OUTCOME.search(before + after))

    def _numerals(self, text: str) -> Iterator[tuple[int, int]]:
        """Roman ones, but for those in a name: "type II", "NSGA-II", or an abbreviation of the goal's."""
        for found in _ROMAN.finditer(blanked(MATH, text)):
            if found[0] not in self._own_words and not _LABELLED.search(_around(text, *found.span())[0]):
                yield found.span()

    def _in_words(self, text: str, describes: bool) -> Iterator[Fault]:
        spelled = {(one.start, one.end) for one in scan_text(text) if one.form == "words"}
        spelled |= {found.span() for found in re.finditer("[¼-¾⅐-⅞]", text)}
        spelled |= {found.span() for found in _PROPORTION.finditer(text) if not describes}
        spelled |= set(self._numerals(text))
        for start, end, count in cardinals(text):
            before, after = _around(text, start, end)
            is_counted = self._counts_the_design(count, text[start:end], after)
            is_counted |= self._is_listed(count, before, after)
            is_plain = count <= 1 or is_counted or _is_small_talk(count, before, after, describes)
            if not is_plain or self._is_result(count, before if count > 1 else "", after):
                spelled.add((start, end))
            elif count > 1 and self._is_tally(before, after):
                yield Fault(start, end, _TALLY)
        yield from (Fault(*span, _TYPED) for span in spelled)

    def _counts_the_design(self, count: float, word: str, after: str) -> bool:
        nouns = re.findall(r"[a-z]+", after.lower())[:2]
        is_the_goals = bool(nouns) and any(
            f"{one} {nouns[0]}" in self._fixed.lower() for one in (word.lower(), f"{count:g}")
        )
        return is_the_goals or any((noun[:4], count) in self._counts for noun in nouns)


def _is_small_talk(count: float, before: str, after: str, describes: bool) -> bool:
    """ "The two methods" and "for three reasons" count nothing that was measured."""
    is_given = re.search(r"(?i)\b(?:the|these|those|compare[sd]?|(?:blend|mixture) of) \Z", before)
    return count <= 10 and bool(describes or is_given or re.match(rf"[ -](?:\w+ )?(?:{_OF_THE_TEXT})\b", after))


def _plain_power(formula: str) -> str:
    r"""`3\times10^{-4}` as `3e-4`, at the same length."""
    power = re.compile(r"(?:(?<=\d)\s*\\(?:times|cdot)\s*|(?<![\d.])(?P<alone>))10\^\{?(?P<power>-?\d{1,3})\}?")
    return power.sub(lambda one: f"{'' if one['alone'] is None else 1}e{one['power']}".ljust(len(one[0])), formula)


def _around(text: str, start: int, end: int) -> tuple[str, str]:
    """The words on either side of a number, as they will print."""
    before, after = SENTENCE_END.split(text[max(start - 200, 0) : start])[-1], text[end : end + 200]
    before, after = (re.sub(r"\[\[ *setting: *|\]\]", "", side) for side in (before, SENTENCE_END.split(after)[0]))
    return before, after
