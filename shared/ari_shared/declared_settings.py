"""A paper may declare a number to be a setting. The writer and the claim gate hold it to the same two tests:
it stands in the goal or the code, and its sentence does not plainly report it as a result."""

import re
from collections.abc import Iterable, Iterator

MARK = "% SETTING"
"""The LaTeX comment that follows such a number."""
CODE_SUFFIXES = (".py", ".c", ".cc", ".cpp", ".h", ".hpp", ".cu", ".f90", ".rs", ".go", ".jl", ".java", ".sh", ".R")

_LITERAL = re.compile(r"(?<![\w.])(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_SHIFT_OR_POWER = re.compile(r"(?<![\w.])(\d{1,4}) ?(<<|\*\*) ?(\d{1,2})\b")

_TIME = r"(?:[mnuμµ]?s|(?:milli|micro|nano)?sec(?:ond)?s?|min(?:ute)?s?|hours?)\b"
_RELATIVE = r"(?:[%％×倍]|x\b|percent(?:age points?)?|fold|times)"
_HEDGES = r"(?:(?:about|around|roughly|approximately|nearly|almost|only|just|over|under|up to|\w+ than) |[≈~] ?)*"
_MEASURES = (
    "speed-?up|accuracy|throughput|bandwidth|latency|run ?time|(?:running|wall|mean|median) time|score|gain"
    "|improvement|performance|error|loss|精度|速度|性能|遅延|准确率|延迟"
)
_COMPARED = re.compile(
    rf"[ -]?(?:{_RELATIVE}|{_TIME})? ?(?:faster|slower|quicker|better|worse|speed-?up|高速|向上|改善|を達成|に達)"
    rf"|[ -]?{_RELATIVE} ?(?:higher|lower|as (?:fast|good)|(?:\w+ )?(?:gain|improvement|reduction)\b|削減|短縮)"
    r"| ?[kmgt]flop| ?[a-z]+(?:/s\b| per second)"
)
_ACHIEVED = re.compile(
    rf"\b(?:(?:achiev|attain|sustain|deliver|outperform)\w*|scor(?:es|ed)|peak\w* at|(?:converg|finish)\w* in"
    rf"|(?:improv|outperform|beat|accelerat|faster|slower|better|worse)\w* (?:\w+ ){{0,4}}by) {_HEDGES}\Z"
    r"|(?:达到|提高|提升|加速)了? ?\Z"
)
_OBSERVED = (
    r"reach(?:es|ed)|takes|took|needs|needed|(?:runs|ran|complete[sd]) in|average[sd]|measured|yield(?:s|ed)"
    r"|obtain(?:s|ed)|got|gave|recorded"
)
_CLAUSE_END = re.compile(r"[,;，、；]|\b(?:and|but)\b")
_RULE = re.compile(r"\b(?:if|unless|until|once|without|goal|target|aim|requires?|required|limit|minimum|maximum)\b")
_COUNTED = re.compile(rf" (?!{_TIME}|times\b)(?:[a-z]+ )?[a-z]{{3,}}(?<![su])s\b")


def constants_in(code: str) -> Iterator[float]:
    yield from (float(literal.replace("_", "")) for literal in _LITERAL.findall(code))
    for base, operator, exponent in _SHIFT_OR_POWER.findall(code):
        yield int(base) << int(exponent) if operator == "<<" else int(base) ** int(exponent)


def reads_as_result(before: str, after: str, metrics: Iterable[str], unit: str = "") -> bool:
    """`before` and `after` are the rest of the sentence, on either side of the digits. `unit` is the metric's."""
    before, after = _plain(_CLAUSE_END.split(before)[-1]), _plain(after)
    if _COMPARED.match(after) or _ACHIEVED.search(before):
        return True
    if _RULE.search(before):  # "stops if the error is below 1e-6"
        return False
    own = "|".join(re.escape(name.lower()).replace("_", "[_ ]") for name in metrics if name) or "(?!)"
    if re.match(rf" ?[%％] (?:{_MEASURES}|{own})\b", after):
        return True
    # A time or a share may be a setting even where the metric is one too.
    is_telling = unit and not re.fullmatch(f"{_TIME}|{_RELATIVE}", unit.lower())
    if is_telling and re.match(rf" ?{re.escape(unit.lower())}(?![a-z\d])", after):
        return True
    subject = rf"(?<![a-z])(?:{_MEASURES}|{own}) ?(?:of|is|was|to|from|at|(?:\w+ )?(?:by|to)|[=:はが为])"
    stated = re.search(rf"(?:{subject}|\b(?:{_OBSERVED})) ?{_HEDGES}\Z", before)
    return bool(stated) and not _COUNTED.match(after)


def _plain(text: str) -> str:
    return re.sub(r"\s+", " ", re.sub(r"[$`*]|\\(?=%)", "", text.lower()).replace("\\times", "×"))
