"""Numbers that say nothing about an experiment: years, cross-references, parts of names, terms of formulas."""

import re

from ari_shared.latex.commands import CITATION, CLOSE, OPEN, THIN_SPACE
from ari_shared.latex.document import Document
from ari_shared.prose.numbers import Mention
from ari_shared.prose.units import NONE, PERCENT, TIMES

_PARTS = (
    r"fig(?:ure)?|tab(?:le)?|sec(?:t|tion)?|subsection|eq(?:n|uation)?|alg(?:o|orithm)?|listing|appendix|chapter|ch"
    r"|theorem|thm|lemma|corollar(?:y|ie)|proposition|definition|example|footnote|page|p|pp|vol|no|part|step|stage|phase"
    r"|line|item|row|column|panel|case|question|hypothesis|experiment|level|configuration|config|variant|node|rank|ref"
)
_NUMBERED = r"\(?\d+(?:\.\d+)*[a-z]?\)?"
_REFERENCE = re.compile(
    rf"(?:\b(?:{_PARTS})s\.? ?(?:{_NUMBERED}(?:,? and |, |[-–]| to ))*|\b(?:{_PARTS})\.? ?(?:{_NUMBERED}[-–])?"
    r"|§+ ?|#|(?<![代発发])[図图表式第] ?)\(?\Z",
    re.I,
)
_DOTTED_PART = re.compile(
    r"(?:\b(?:fig|tab|sec|subsec|eq|alg|app|ch|th|lem|cor|prop|def)[a-z]*\.?|[§図图表式第])[\d ().,and–-]*\Z", re.I
)
_SOFTWARE = re.compile(
    r"(?:\b(?:version|release|v|python|cpython|gcc|g\+\+|gfortran|clang|llvm|cuda|cudnn|rocm|ubuntu|debian|linux|kernel"
    r" version|centos|rhel|macos|windows|numpy|scipy|pytorch|torch|tensorflow|jax|scikit-learn|pandas|numba|matplotlib"
    r"|openmp|mpi|openmpi|openblas|mkl|glibc|java|rust|julia|matlab|pcie|usb|apache|ari|gpt|llama|claude|gemini|ieee"
    r"|iso|rfc) ?|バージョン ?|版本 ?)\Z",
    re.I,
)
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember|\.)?"
_YEAR_BEFORE = re.compile(
    rf"(?:et al\.?,? ?[(\[]?|\b(?:[Ii]n|[Ss]ince|[Uu]ntil|year|circa|{_MONTH}(?: \d+,)?) "
    r"|\b[A-Z][\w'’.-]+,? ?[(\[]|\b[A-Z][\w'’.-]+, |©\s?)\Z"
)
_NOT_A_YEAR = re.compile(r" ?-?(?:[a-z]+(?<![siua])s(?<!shows)(?<!uses)(?<!reports)(?<!describes)\b|[回個件次个])")
_DISCOURSE = re.compile(
    r"[ -](?:(?:main|key|further|simple|research|open) )?(?:contributions?|ways?|reasons?|questions?|parts?|sections?"
    r"|phases?|stages?|steps?|dimensions?|dimensional|observations?|findings?|limitations?|ideas?|respects?|lessons?"
    r"|hypothes[ei]s|levels?|norm|sided|tailed"
    r"|nested loops|decimal places|significant (?:digits|figures))\b|つ|次元|维|段階"
)
_RELATION = r"=≈<>≤≥→"
_STARTING_POINT = re.compile(r"(?<![^\W\d_])[λνβγηθωijk](?:_⟨[^⟩]*⟩)?=[01]\Z")
"""Letters that papers use for multipliers, weights and indices, not for what they measure."""
_LETTER = re.compile(r"[^\W\d_]")
_LEVEL = re.compile(
    r"[ -]?(?:(?:Student|two-sided|bootstrap)\S* )*(?:t[ -])?"
    r"(?:confidence|credible|CIs?\b|intervals?\b|信頼|置信|区間|区间|的置信|の信頼)",
    re.I,
)


def is_confidence_level(mention: Mention) -> bool:
    named_before = re.search(
        r"(?:confidence(?: level)?|intervals?|信頼水準|置信水平)(?: of| at| is)? ?\(?\Z", mention.before
    )
    return mention.unit == PERCENT and bool(_LEVEL.match(mention.after) or named_before)


def structural_kind(mention: Mention, document: Document) -> str | None:
    """What is certainly no result, whatever the sentence is about."""
    text, start = document.text, mention.start
    previous, following = text[max(start - 2, 0) : start], text[mention.end : mention.end + 2]
    has_unit = mention.unit != NONE and not mention.unit.describes_equipment
    if mention.form == "label":
        return "name"
    if document.styles[mention.digits_end - 1] == "code":
        return None if has_unit and _is_written_like_a_result(mention, previous) else "code"
    if mention.form == "words":
        return None
    if _in_a_script(mention, text):
        return "formula"
    if mention.form == "integer" and re.match(r"\d{3}0s", mention.printed):
        return "citation_year"
    if has_unit and mention.end > mention.digits_end:
        return _name_or_term(mention, document, previous)
    if mention.form != "dimension" and _is_part_of_a_name(mention, previous, following):
        return "name"
    if not mention.signed and mention.unit == NONE and (kind := _numbering(mention)):
        return kind
    return "formula" if _is_a_term(mention, document) else None


def looks_like_a_year(mention: Mention) -> bool:
    has_its_digits = bool(re.fullmatch(r"(?:19|20)\d\d", mention.printed))
    return has_its_digits and mention.unit == NONE and not _NOT_A_YEAR.match(mention.after)


def _is_written_like_a_result(mention: Mention, previous: str) -> bool:
    glued = mention.end - mention.digits_end == len(mention.unit.symbol) and mention.unit != PERCENT
    return not re.search(r"[A-Za-z_]\Z", previous) and not (glued and mention.form != "decimal")


def _name_or_term(mention: Mention, document: Document, previous: str) -> str | None:
    """What looks like a unit may be a letter of a name, a variable or a product: `7950X`, `2x`, `2\\times n`."""
    if mention.form == "integer" and mention.unit != PERCENT and re.search(r"[A-Za-z_]\Z", previous):
        return "name"
    if mention.printed == "100%" and previous.endswith(("×", "·")) and document.styles[mention.start] == "math":
        return "formula"
    if mention.unit == TIMES and re.search(r"\d{4}X\Z", mention.printed):
        return "name"
    if document.styles[mention.end - 1] == "math" and (mention.unit == TIMES or len(mention.unit.symbol) == 1):
        start, end = document.formula(mention.end - 1)
        rest = document.text[mention.end : end]
        in_a_sum = mention.printed[-1] != "×" and re.search(r"[^\W\d_]", document.text[start : mention.start])
        if mention.unit != PERCENT and (
            re.match(r"[\w(+^-]", rest.lstrip()) or (in_a_sum and mention.printed[-1] == "x")
        ):
            return "formula"
    return None


def _in_a_script(mention: Mention, text: str) -> bool:
    """An index or exponent. `0.93_{\\pm 0.02}` is neither."""
    head = text[max(mention.start - 40, 0) : mention.start]
    if head.count(OPEN, head.rfind(CLOSE) + 1) == 0 or mention.unit == PERCENT:
        return bool(re.search(r"\w\^\Z", head))
    return mention.form == "integer" or bool(re.search(r"[^\W\d_]\)?\Z", head[: head.rfind(OPEN) - 1]))


def _is_part_of_a_name(mention: Mention, previous: str, following: str) -> bool:
    if mention.signed:
        return False
    follows_a_name = re.search(r"[A-Za-z_]\Z|[A-Za-z]-\Z|[A-Z]\.\Z", previous)
    if follows_a_name and not re.search(r"\b(?:sub|by|of)-?\Z", mention.before):
        return True
    is_glued = previous.endswith("@") or re.match(r"(?!m\b)[A-Za-z_]|-[Dd]\b", following + mention.after[2:3])
    if mention.form == "integer" and mention.unit == NONE and is_glued:
        return True
    is_word_size = mention.form == "integer" and mention.value in (8, 16, 32, 64, 128, 256, 512)
    if is_word_size and re.match(r"-bits?\b|ビット|位元", mention.after):
        return True
    return mention.unit == NONE and bool(_SOFTWARE.search(mention.before))


def _numbering(mention: Mention) -> str | None:
    before, after = mention.before, mention.after
    if looks_like_a_year(mention) and (_YEAR_BEFORE.search(before) or after.startswith(("年", " 年"))):
        return "citation_year"
    if _REFERENCE.search(before) and (mention.form == "integer" or _DOTTED_PART.search(before)):
        return None if re.search(r"\b(?:per|each|a) \w+ \Z", before) else "figure_table_ref"
    if re.search(r"between 0 and 1(?![.,]?\d)", mention.sentence) and mention.printed in ("0", "1"):
        return "formula"
    if re.match(r" ?[節节章]", after):
        return "figure_table_ref"
    if mention.form != "integer":
        return None
    if mention.value <= 31 and (re.match(rf" {_MONTH}\b|[月日]", after) or re.search(rf"\b{_MONTH} \Z", before)):
        return "citation_year"
    listed = re.search(r"\[[\d, –-]*\Z", before) and re.match(r"[\d, –-]*\]", after)
    if listed and not re.search(
        r"(?:interval|CI|range|\d|区間|区间|\b(?:is|are|was|were)|=)\W*(?:of |is )?\[[\d, –-]*\Z", before
    ):
        return "figure_table_ref"
    opens = re.search(
        rf"(?:\A|[:;,：、]|\band|\bor|{CITATION}) ?\(?\Z|[a-z](?<!\bis)(?<!\bwas)(?<!\bof) \(\Z", before
    ) and re.match(r"\) ?\w", after)
    starts = not before.strip() and not mention.cell and re.match(r"\.(?: |\Z)", after)
    if mention.value <= 12 and (opens or starts or _DISCOURSE.match(after)):
        return "enumeration"
    return None


def _is_a_term(mention: Mention, document: Document) -> bool:
    """In a formula, only a number that is a whole side of a relation states anything."""
    if document.styles[mention.digits_end - 1] != "math":
        return False
    start, end = document.formula(mention.digits_end - 1)
    head = document.text[start : mention.start]
    left = re.split(f"[{_RELATION}\n]", head)[-1]
    left = left if "(" in left else re.split(r",\s| in ", left)[-1]
    right = re.split(rf"[{_RELATION}±\n{THIN_SPACE}]|,\s", document.text[mention.end : end])[0]
    if _LETTER.search(left + right) or mention.printed.endswith("k"):
        return True
    is_small = mention.form == "integer" and abs(mention.value) <= 2
    is_equated = head.endswith(("=", "≈")) and not right.strip() and not _STARTING_POINT.search(head + mention.printed)
    return is_small and not is_equated and bool(_LETTER.search(document.text[start:end]))
