"""Reading a writer's reply: whole parts under their headings, replacements, or nothing to change."""

import re

from ari_paper.writing.manuscript import SECTIONS, TITLE, Passages
from ari_paper.writing.phrases import phrase
from ari_shared.config.paper import Language

_REPLACEMENT = re.compile(
    r"^OLD: *(.+(?:\n+(?!OLD:|NEW:|##? ).+)*)\n+NEW:(.*(?:\n(?!OLD:|##? |\W*(?i:no change)\W*$).*)*)", re.MULTILINE
)
_NO_CHANGE = re.compile(r"^\W*no change\W*$", re.MULTILINE | re.IGNORECASE)


def changed_by(reply: str, passages: Passages, language: Language) -> tuple[Passages, list[tuple[str, str]]]:
    """Those of `passages` that the reply changes, and the replacements whose words do not stand in just one place."""
    reply = re.sub(r"\A```(?:markdown|md|latex|tex)?\n(.*)\n```\Z", r"\1", reply.strip(), flags=re.DOTALL)
    changed = _parts(_NO_CHANGE.sub("", _REPLACEMENT.sub("", reply)).strip(), list(passages), language)
    missed = []
    for old, new in _REPLACEMENT.findall(reply):
        words, texts = old.strip(), passages | changed
        if words and sum(text.count(words) for text in texts.values()) == 1:
            changed |= {place: text.replace(words, new.strip()) for place, text in texts.items() if words in text}
        else:
            missed.append((words, new.strip()))
    return changed, missed


def _parts(reply: str, places: list[str], language: Language) -> Passages:
    """Each begins at a heading that names its place. A reply about one place needs none."""
    headings = {place.replace("_", " "): place for place in places}
    headings |= {phrase(language, f"name_{name}").lower(): name for name in SECTIONS if name in places}
    named = "|".join(re.escape(heading).replace("\\ ", "[ _]") for heading in headings)
    opening, *parts = re.split(rf"(?im)^##? *[\d. ]*({named}) *$", reply)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    found = {headings[name.lower().replace("_", " ")]: text.strip() for name, text in pairs}
    if TITLE in places and (title := found.get(TITLE) or "".join(re.findall(r"\A# (.+)", opening))):
        found[TITLE] = title.splitlines()[0].strip(" #*\"'")
    found = found or ({places[0]: opening} if len(places) == 1 else {})
    return {place: text for place, text in found.items() if text}
