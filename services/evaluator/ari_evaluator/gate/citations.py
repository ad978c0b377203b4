"""Citations and figures: a paper may point only at what exists."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from pybtex.database.input.bibtex import LowLevelParser
from pybtex.scanner import PybtexSyntaxError

from ari_evaluator.gate.evidence import Evidence
from ari_evaluator.gate.readings import JsonObject
from ari_shared.contracts.gate import Finding
from ari_shared.latex.document import Document, Mark, placed
from ari_shared.latex.macros import Reader
from ari_shared.latex.plain import read_document
from ari_shared.prose.numbers import Mention, scan_text
from ari_shared.store import layout
from ari_shared.store.workspace import Run

_FIRST_PERSON = re.compile(r"\b(?:we|our|ours|this (?:paper|work|study))\b|我々|本研究|本稿|提案|我们|本文", re.I)
_OTHERS = re.compile(r"et al|\b(?:prior|previous|earlier) (?:work|stud)|\breport(?:s|ed)\b|先行研究|已有", re.I)


def read_bibliography(document: Document, read: Reader) -> dict[str, str]:
    """Key to title; of a `\\bibitem`, all its text. The files that are read join `document.included`."""
    entries = {mark.value: document.text[mark.at + 1 :].partition("\n")[0] for mark in document.bibitems}
    for name in [mark.value.removesuffix(".bib") + ".bib" for mark in document.bibliographies] or [layout.BIBLIOGRAPHY]:
        if (text := read(name)) is not None:
            document.included[name] = text
            entries = dict(_titles(text)) | entries
    return entries


def _titles(bibliography: str) -> Iterator[tuple[str, str]]:
    def skip_entry(error: PybtexSyntaxError) -> None:
        """A broken entry defines no key, which is reported if the key is cited."""

    for kind, entry in LowLevelParser(bibliography, handle_error=skip_entry):
        if kind.lower() not in ("string", "preamble") and entry[0]:
            title = next(("".join(parts) for name, parts in entry[1] if name.lower() == "title"), "")
            yield entry[0], read_document(title).text


def check_citations(document: Document, evidence: Evidence, bibliography: Mapping[str, str]) -> Iterator[Finding]:
    records = evidence.references
    if records is None and evidence.study is None:
        return
    first_uses = {mark.value: mark for mark in reversed(document.citations + document.bibitems)}
    for key, mark in sorted(first_uses.items(), key=lambda pair: pair[1].at):
        if records is not None and key not in records:
            yield _at(document, mark, "citation_unknown", f"the reference {key} is not among the run's references")
        elif evidence.study and key not in bibliography:
            yield _at(document, mark, "citation_unknown", f"the reference {key} is not in the bibliography")
        elif records and key in bibliography and not _same_work(records[key].title, bibliography[key]):
            message = f'the bibliography gives {key} another title than its record, "{records[key].title}"'
            yield _at(document, mark, "citation_unknown", message)
        elif records is None and not evidence.known_titles:
            yield _at(document, mark, "citation_unchecked", f"the run has no literature to check {key} against")
        elif records is None and not any(_same_work(title, bibliography[key]) for title in evidence.known_titles):
            yield _at(document, mark, "citation_unknown", f"the reference {key} is not among the run's references")


def _same_work(title: str, entry: str) -> bool:
    """Markup and accents differ between the two, so most of the plain words must agree."""
    words, printed = re.findall(r"[a-z]{3,}", title.lower()), re.sub(r"[^a-z]", "", entry.lower())
    return sum(word in printed for word in words) >= 0.6 * len(words)


def is_quoted(mention: Mention, document: Document, evidence: Evidence) -> bool:
    """Whether the number is another work's. Where that work's record is at hand, it must hold the number."""
    start, end = document.sentence(mention.start)
    keys = [mark.value for mark in document.citations if start <= mark.at < end]
    if _FIRST_PERSON.search(mention.sentence) and mention.before.count("“") <= mention.before.count("”"):
        return False
    if evidence.references and evidence.study:
        cited = (evidence.references[key] for key in keys if key in evidence.references)
        found = (one for record in cited for one in scan_text(f"{record.title}\n{record.abstract}"))
        return any(one.value == mention.value and one.unit.same_as(mention.unit) for one in found)
    section, attributed = document.section(mention.start), bool(_OTHERS.search(mention.sentence))
    if evidence.references is not None and evidence.study:
        return False
    if section == "related_work":
        return bool(keys or attributed)
    return section == "introduction" and bool(keys) and attributed


def manifest_figures(run: Run) -> set[str] | None:
    """Ours lists figures; that of ARI 0.9 maps ids to files."""
    manifest = run.read_optional(layout.FIGURES, JsonObject)
    if manifest is None:
        return None
    figures = manifest.root.get("figures") or []
    return {str(one.get("id")) if isinstance(one, dict) else str(one) for one in figures}


def figure_id(mark: Mark) -> str:
    return re.sub(r"\.(?:pdf|png|jpe?g|eps|svg)$", "", PurePosixPath(mark.value).name)


def check_figures(document: Document, run: Run) -> Iterator[Finding]:
    registered = manifest_figures(run)
    for mark in document.graphics:
        name = figure_id(mark)
        if name not in (registered or ()):
            yield _at(document, mark, "figure_unregistered", f"the figure {name} is not in figures_manifest.json")
        elif not any(path.stem == name for path in run.checkpoint.iterdir()):
            yield _at(document, mark, "figure_source_missing", f"the file of the figure {name} is missing")
    for name in sorted((registered or set()) - set(map(figure_id, document.graphics))):
        yield Finding(type="figure_unreferenced", message=f"the paper does not show the figure {name}")


def _at(document: Document, mark: Mark, kind: str, message: str) -> Finding:
    return Finding(**dict(placed(mark.token, document.section(mark.at))), type=kind, message=message)
