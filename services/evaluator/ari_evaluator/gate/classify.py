"""What a number is: structural, a setting or a result. A result is known by how it is stated, not by its value."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from ari_evaluator.gate.evidence import Evidence
from ari_evaluator.gate.settings import FILLER, Settings, stem
from ari_evaluator.gate.structural import is_confidence_level, looks_like_a_year, structural_kind
from ari_shared.latex.document import Document
from ari_shared.prose.numbers import Mention
from ari_shared.prose.units import NONE, PERCENT, TIMES, UNITS, name_words
from ari_shared.science.declared_settings import MARK, reads_as_result

RESULT, SETTING, AMBIGUOUS = "result_claim", "experimental_setting", "ambiguous"
Cue = Literal["result", "setting"]


def _stems(words: str) -> set[str]:
    return set(map(stem, words.split()))


_MEASURES = _stems(
    "accuracy error loss score latency throughput speedup slowdown gain improvement reduction runtime time rate recall"
    " precision f1 auc auroc bleu rouge perplexity rmse mse mae residual bandwidth efficiency overhead ratio factor"
    " correlation mean median average deviation sd std variance p energy cost reward regret fitness objective speed"
    " performance difference miss misses failure operation ops cycle win margin footprint result likelihood"
)
_OUTCOMES = re.compile(
    r"(?:achiev|reach|attain|obtain|yield|sustain|improv|reduc|increas|decreas|outperform|deliver|complet|consum|sav"
    r"|scor|measur|observ|converg|solv|exceed)(?:e|es|ed|s|ing)?|falls?|fell|drops?|dropped|rises?|rose|cuts?|takes?"
    r"|took|beats?|grows?|grew|peaks?|peaked|gets?|got|gives?|gave|finds?|found"
)
_SET_UP = _stems(
    "trial run rerun iteration core thread node gpu cpu rank process processes seed warmup repetition repeat epoch"
    " size batch tile block width depth length layer step fold sample point element dimension worker parameter n k"
    " kernel implementation program version method"
    " alpha α threshold tolerance limit timeout budget target goal cap dropout momentum decay noise probability split"
    " held training train test validation subset cache ram configuration candidate variant finalist experiment window"
    " significance default set fixed chosen radius stride degree order level lr temperature coefficient input matrix"
    " problem dataset vector array grid instance feature class classes clock clocked machine processor attempt aim"
)
_LIMITS = _stems(
    "threshold tolerance limit timeout budget target goal cap dropout noise probability split held hold holdout"
    " training train validation test subset alpha α significance interval period window aim require required asked"
    " sparsity density fraction overlap deadline step reserve trim"
)
_CAPS = _stems("timeout limit threshold budget dropout tolerance split")
_EFFORT = re.compile(
    r"\b(?:(?:converg|finish|complet|terminat|solv)\w* (?:in|after|within)"
    r"|(?<![Ww]e )(?:needs?|needed|requires?|required|takes?|took))(?: only| just| about)? \Z"
)
_PHRASES = re.compile(
    r"\b(?:learning|sampling|mutation|dropout|decay|cooling|crossover) rate"
    r"|\b(?:unroll\w*|scal\w+|blocking|load|damping|relaxation|discount) factor"
    r"|\btime (?=limit|step|budget)|\berror (?=tolerance|threshold)"
)
_HAN_RESULT = (
    "精度|正解率|誤差|損失|達成|向上|改善|削減|短縮|高速|速度|性能|遅延|レイテンシ|スループット|スコア|実行時間|平均"
    "|准确率|误差|损失|达到|提高|提升|降低|减少|加速|延迟|吞吐|得分|耗时"
)
_HAN_SET_UP = (
    "スレッド|コア|サイズ|タイル|シード|学習率|閾値|しきい値|上限|制限|目標|有意水準|設定|試行|再実行|反復|ノード|メモリ|構成"
    "|线程|核|大小|种子|学习率|阈值|限制|目标|显著性|设置|重复|迭代|节点|内存|配置"
)
_HAN_LIMITS = re.compile("閾値|しきい値|上限|制限|目標|有意水準|阈值|限制|目标|显著性|訓練|训练")
_WORD = re.compile(rf"(?P<result>{_HAN_RESULT})|(?P<setting>{_HAN_SET_UP})|[a-zα-ω][a-z\d]*")
_COUNTER = re.compile(rf" ?(?:[回個件台次个种轮]|{_HAN_SET_UP})")
_LINKS = _stems(
    "a an and are as at be but by for from in is it its of on or over than that the to versus vs was were when where"
    " which while with against after before per across under using compared respectively instead"
)
_INDEX_HEADING = re.compile(
    r"#|no\.?|id|index|rank|depth|year|step|version|config(?:\.|uration)?|node|run|trial|順位|番号|序号", re.I
)
_FOLDS = re.compile(r"\d+[ -]?fold (?:(?:un)?stratified )?(?:cross|CV\b)")
_PLAIN_NAME = re.compile(r"[\w,;)] (?P<name>[A-Z][A-Za-z]+)(?:\((?:R|TM)\))? \Z")


@dataclass(frozen=True)
class Role:
    type: str
    """A class of the report: `result_claim`, `experimental_setting`, `ambiguous`, or a structural one."""
    recorded: bool = False
    declared: bool = False
    """The paper marks it as a setting."""

    @property
    def is_structural(self) -> bool:
        return self.type not in (RESULT, SETTING, AMBIGUOUS)

    @property
    def needs_evidence(self) -> bool:
        return not (self.is_structural or self.recorded)


class Classifier:
    def __init__(self, document: Document, evidence: Evidence) -> None:
        self.document, self.evidence = document, evidence
        self.settings = settings = Settings(evidence)
        self.marks = {mark.at for mark in document.comments if mark.value.split() == MARK.split()}
        metric_names = evidence.metric_names
        self.metric_words = {stem(word) for name in metric_names for word in name_words(name)}
        words = {stem(word) for name in metric_names for word in name_words(name) if word not in UNITS}
        self.measures = _MEASURES | {word for word in words - _LINKS - _SET_UP if len(word) > 2 and word != "max"}
        self.whole_metrics = {stem(name) for name in metric_names} - set(settings.parameters)

    def role(self, mention: Mention) -> Role:
        if kind := structural_kind(mention, self.document):
            return Role(kind)
        if self._is_reproduced(mention) or self._is_in_a_name(mention):
            return Role(SETTING, recorded=True)
        if is_confidence_level(mention) and mention.value in self.settings.confidence_levels:
            return Role(SETTING, recorded=True)
        if mention.form == "dimension" or _FOLDS.match(mention.printed + mention.after):
            return Role(SETTING, self.settings.records(mention), self._is_marked(mention))
        if mention.cell and not re.search(r"[^\W\d_]{2}", mention.before + mention.after):
            return self._cell(mention, mention.cell.heading, mention.cell.label)
        if self._is_marked(mention):
            return self._declared(mention)
        if mention.unit != NONE and not mention.unit.describes_equipment:
            return self._quantity(mention)
        cue, word = self._cue(mention)
        if cue == "result":
            return Role(RESULT)
        if cue is None and (kind := self._idiom(mention)):
            return Role(kind)
        if cue is None and mention.unit.describes_equipment:
            return Role(AMBIGUOUS, self.settings.records_quantity(mention))
        recorded = self.settings.records(mention, word if word in self.settings.parameters else None)
        is_origin = mention.form == "integer" and mention.value in (0, 1) and word not in self.settings.parameters
        return Role(SETTING if cue or recorded else AMBIGUOUS, recorded or is_origin)

    def _is_marked(self, mention: Mention) -> bool:
        spaced = self.document.text[mention.end : mention.end + 1] == " "
        places = range(mention.digits_end, mention.end + 1 + spaced)
        return mention.form != "words" and not self.marks.isdisjoint(places)

    def _is_in_a_name(self, mention: Mention) -> bool:
        """As in "4 threads", where ARI's writer named a condition so."""
        start, end = mention.digits_end - 1, mention.end
        near = self.document.text[max(start - 80, 0) : end + 80].lower()
        start, end = min(start, 80), min(start, 80) + end - start
        names = (name.lower().removeprefix("the ") for name in self.evidence.printed.names)
        spans = (found.span() for name in names for found in re.finditer(rf"(?<![\d.]){re.escape(name)}(?!\d)", near))
        return any(first <= start and end <= last for first, last in spans)

    def _declared(self, mention: Mention) -> Role:
        """The mark settles what the words leave open, and no more."""
        evidence, after = self.evidence, self.document.text[mention.digits_end : mention.end] + mention.after
        if reads_as_result(mention.before, after, evidence.metric_names, evidence.contract.unit):
            return Role(RESULT, declared=True)
        word, clause = self._cue(mention)[1], re.split("[,;]", mention.before)[-1]
        near = map(stem, _words(clause)[-3:] + _words(mention.after)[:2])
        is_named = word in self.settings.parameters and word in near
        return Role(SETTING, self.settings.records(mention, word if is_named else None), declared=True)

    def _is_reproduced(self, mention: Mention) -> bool:
        """It stands in a listing of the run's own code, a measuring command, or words taken from the user's goal."""
        text = self.document.text
        before, after = text[max(mention.start - 600, 0) : mention.start], text[mention.end : mention.end + 30]
        if self.document.origins[mention.start].literal:
            return self.settings.quotes_code(before[-30:], mention.printed, after)
        if self.settings.quotes_command(before, mention.printed, text[mention.end : mention.end + 600]):
            return True
        if self._counts_what_the_goal_counts(mention):
            return True
        quoted = re.search(r"(?:“|「|``)((?:(?!”|」|'').)*)\Z", before)
        return bool(quoted and self.settings.quotes_goal(quoted[1], mention.printed, re.split("”|」|''", after)[0]))

    def _counts_what_the_goal_counts(self, mention: Mention) -> bool:
        """As in "the sum of radii of 26 circles", but not "solves 100 instances", which claims something."""
        noun = next(iter(_counted_nouns(mention.after)), None)
        if noun is None or mention.form != "integer" or mention.unit != NONE or self._word_cue(noun) == "result":
            return False
        claimed = any(map(_OUTCOMES.fullmatch, _words(mention.before)[-3:]))
        return not claimed and self.settings.quotes_goal("", mention.printed, noun)

    def _idiom(self, mention: Mention) -> str | None:
        if looks_like_a_year(mention):
            return "citation_year"
        is_whole = mention.form == "integer" and mention.unit == NONE and not mention.signed
        named = _PLAIN_NAME.search(mention.before)
        counts = re.match(r" [a-z]+s\b(?<! is)(?<! was)(?<! has)", mention.after)
        return "name" if is_whole and named and not counts else None

    def _quantity(self, mention: Mention) -> Role:
        """A percentage, a time or a rate is a result, unless it is plainly called a setting and is recorded as one."""
        before, after = _words(mention.before)[-4:], _words(mention.after)[:5]
        near = [stem(word) for word in before + after]
        named = [word for word in near if word in self.settings.parameters and self._is_parameter(mention, word)]
        called = named or (mention.unit != TIMES and (_LIMITS.intersection(near) or any(map(_HAN_LIMITS.match, near))))
        # "The goal was a 50% reduction" names a measure, but as an aim.
        as_an_aim = re.search(
            r"\b(?:goal|aim|target)\w* (?:is|was|of|for|to)\b|\basks? for|目標は|目标是", mention.before
        )
        claimed = any(self._word_cue(word) == "result" for word in before + after[:1] if as_an_aim is None)
        claimed |= any(map(_OUTCOMES.fullmatch, before)) and not re.search(r"\bto (?:\w+ ){1,4}\Z", mention.before)
        claimed |= as_an_aim is None and bool(re.match(r" (?:\w+er|more|less|worse)\b(?<! per)", mention.after))
        claimed |= mention.unit != PERCENT and bool(re.search(r"(?<!goal)(?<!task) requires \Z", mention.before))
        claimed |= any(word in ("test", "validation", "training") for word in after[:1]) and "accuracy" in after
        if (called or as_an_aim) and not claimed and self.settings.records(mention):
            return Role(SETTING, recorded=True)
        return Role(RESULT)

    def _is_parameter(self, mention: Mention, word: str) -> bool:
        values = self.settings.parameters[word]
        stated = mention.value in values or (mention.unit == PERCENT and mention.value / 100 in values)
        adjacent = [stem(one) for one in _words(mention.before)[-3:] + _words(mention.after)[:1]]
        return stated and word in adjacent and (mention.unit != TIMES or word.startswith(("unroll", "scal", "factor")))

    def _cell(self, mention: Mention, heading: str, label: str) -> Role:
        """A number alone in a cell is a result, unless its column or its row is that of a setting."""
        if mention.form == "integer" and _INDEX_HEADING.fullmatch(heading):
            return Role("enumeration")
        for title in (heading, label):
            cues = [(self._word_cue(word), stem(word)) for word in _words(title)]
            if any(cue == "result" for cue, _ in cues):
                return Role(RESULT)
            if named := [word for cue, word in cues if cue == "setting"]:
                parameter = next((word for word in named if word in self.settings.parameters), None)
                if mention.unit != NONE and not (
                    mention.unit.describes_equipment or parameter or _CAPS.intersection(named)
                ):
                    break
                if title == label or self.settings.records(mention, parameter) or parameter:
                    return Role(SETTING, self.settings.records(mention, parameter))
        if mention.unit.describes_equipment or (not heading and mention.form == "integer" and not label):
            return Role(SETTING, self.settings.records(mention))
        return Role(RESULT)

    def _cue(self, mention: Mention) -> tuple[Cue | None, str]:
        """The noun that the number counts decides; else the nearest telling word before it."""
        if _COUNTER.match(mention.after):
            return "setting", ""
        before = _words(re.split(r"[;；]", mention.before)[-1])
        is_named = bool(before) and self._word_cue(before[-1]) == "setting"
        nouns = [] if is_named and mention.after.startswith(",") else _counted_nouns(mention.after)
        for word in reversed(nouns):
            if (cue := self._word_cue(word)) and not _OUTCOMES.fullmatch(word):
                # What a method needed, or won by, is a result even if it is counted in iterations or points.
                is_outcome = _EFFORT.search(mention.before) or (before[-1:], word) == (["by"], "points")
                return "result" if is_outcome and stem(word) not in self.settings.parameters else cue, stem(word)
        if nouns and before[-1:] and before[-1] in ("with", "using", "on", "over", "across", "for", "all", "the", "in"):
            return "setting", ""
        for index, word in enumerate(reversed(before[-8:])):
            if cue := self._word_cue(word):
                if index > 0 and cue == "setting" and self._is_qualifier(before, len(before) - 1 - index):
                    continue
                # In "a tile size of 8" the parameter's name stands one word further back.
                earlier = [stem(one) for one in before[-index - 2 : len(before) - index]]
                names = earlier[::-1] if stem(word) in FILLER else [stem(word)]
                return cue, next((one for one in names if one in self.settings.parameters and index < 3), "")
        if re.match(rf" ?(?:の|的|を|に)(?:{_HAN_RESULT})", mention.after):
            return "result", ""
        return None, ""

    def _is_qualifier(self, words: list[str], at: int) -> bool:
        """In "the accuracy on the test set is 0.99" the number belongs to the accuracy."""
        linked = any(word in ("is", "was", "are", "were", "to") for word in words[at + 1 :])
        governed = [
            index for index in range(max(at - 3, 0), at) if words[index] in ("on", "with", "at", "for", "of", "over")
        ]
        return linked and any(index and self._word_cue(words[index - 1]) == "result" for index in governed)

    def _word_cue(self, word: str) -> Cue | None:
        found, root = _WORD.fullmatch(word), stem(word)
        if found and found.lastgroup:
            return "result" if found["result"] else "setting"
        if root in self.whole_metrics:
            return "result"
        if root in _MEASURES or _OUTCOMES.fullmatch(word):
            return "setting" if root in self.settings.parameters and root not in self.metric_words else "result"
        if root in self.settings.parameters or root in _SET_UP:
            return "setting"
        return "result" if root in self.measures else None


def _counted_nouns(after: str) -> list[str]:
    """The words after a number, or after the list of numbers that it is in."""
    found = re.match(r"(?:(?:,|,? and|,? or| to|[-–]) ?[\d.,]*\d)*(-[A-Za-z]+|(?: [A-Za-z]+){1,2})", after)
    return list(takewhile(lambda word: stem(word) not in _LINKS, _words(found[1]) if found else []))


def _words(text: str) -> list[str]:
    return [found[0] for found in _WORD.finditer(_PHRASES.sub("parameter ", text.lower()))]
