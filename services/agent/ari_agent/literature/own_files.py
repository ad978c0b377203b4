"""The references that the user supplied: `.bib` files and PDFs among the run's provided files."""

import re
from collections.abc import Iterator
from pathlib import Path

from pybtex.database import Entry, Person
from pybtex.database.input.bibtex import Parser, UndefinedMacro, month_names
from pybtex.errors import capture
from pybtex.exceptions import PybtexError
from pybtex.scanner import PybtexSyntaxError

from ari_agent.literature.documents import read_pdf
from ari_agent.literature.references import DOI, reference
from ari_agent.ranking import bm25
from ari_shared.base.errors import BadInput
from ari_shared.base.text import decode, one_line
from ari_shared.contracts.literature import Reference, References
from ari_shared.latex.typeset import as_text
from ari_shared.store.study import Study

MAX_FILES = 200
MAX_FILE_BYTES = 100 * 2**20
MAX_PAPERS = 100
_SUFFIXES = (".bib", ".pdf")
_JUNIOR = re.compile(r"(?i)\{?([js]n?r|[ivx]+|\d\w\w|filho|neto|j\S+nior)\.?\}?")


def own_references(study: Study) -> References:
    """Those closest to the goal come first. A file that cannot be read gives a notice."""
    found = References()
    for name, path in sorted(_files(study), key=lambda file: (not file[0].lower().endswith(".bib"), file))[:MAX_FILES]:
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise BadInput(f"it is larger than {MAX_FILE_BYTES:,} bytes")
            if name.lower().endswith(".pdf"):
                found.papers.append(_read_paper(path.read_bytes()))
                continue
            papers, skipped = read_bibtex(decode(path.read_bytes(), "it"))
        except (BadInput, OSError) as error:
            found.notices.append(f"{name} is not used as a reference: {error}")
            continue
        found.papers += papers
        if not (papers or skipped):
            found.notices.append(f"{name} holds no BibTeX entry")
        if skipped:
            found.notices.append(
                f"{name}: left out, as malformed, untitled or a second use of a key: {one_line(', '.join(skipped))}"
            )
    closest = bm25(study.inputs.goal.text, [f"{paper.title} {paper.abstract}" for paper in found.papers])
    order = list(dict.fromkeys([*closest, *range(len(found.papers))]))
    if len(order) > MAX_PAPERS:
        found.notices.append(f"Of your {len(order):,} references, the {MAX_PAPERS} closest to the goal are used")
    found.papers = [found.papers[at] for at in order[:MAX_PAPERS]]
    return found


def _files(study: Study) -> Iterator[tuple[str, Path]]:
    store, provided = study.run.snapshots, study.inputs.provided
    for name, entry in store.entries(provided.snapshot).items():
        if name.lower().endswith(_SUFFIXES):
            yield name, store.object_path(entry.sha256)
    for dataset in provided.datasets:
        source = study.run.checkpoint / dataset.source
        if dataset.is_folder:
            inside = (path for path in source.rglob("*") if path.suffix.lower() in _SUFFIXES and not path.is_symlink())
            yield from ((f"{dataset.name}/{path.relative_to(source)}", path) for path in inside if path.is_file())
        elif dataset.name.lower().endswith(_SUFFIXES):
            yield dataset.name, source


def read_bibtex(text: str) -> tuple[list[Reference], list[str]]:
    """The references, and the keys of the entries left out. Each is parsed alone, so a bad one spoils no other."""
    entries, macros, skipped = dict[str, Entry](), dict(month_names), list[str]()
    for block in re.split(r"(?m)^[ \t]*(?=@\s*\w+\s*[{(])", re.sub(r"(?m)^[ \t]*%.*$", "", text)):
        head = re.match(r"@\s*(\w+)\s*[{(]\s*([^\s,=]*)", block)
        if head is None or head[1].lower() in ("comment", "preamble"):
            continue
        parser = Parser(macros=macros)
        try:
            with capture() as warnings:  # BibTeX, too, only warns of an unknown macro or a repeated field
                found = parser.parse_string(block).entries
        except (PybtexError, ValueError, IndexError, RecursionError):
            skipped.append(head[2] or "(no key)")
            continue
        broken = any(isinstance(one, PybtexSyntaxError) and not isinstance(one, UndefinedMacro) for one in warnings)
        if any(_is_several(person) for one in found.values() for person in one.persons.get("author", [])):
            skipped.append(f"{head[2]} (join its authors with `and`)")
            continue
        macros = dict(parser.macros)
        skipped += [key for key in found if key in entries] + [head[2] or "(no key)"] * broken
        entries |= {} if broken else {key: entry for key, entry in found.items() if key not in entries}
    by_key = {key.lower(): entry for key, entry in entries.items()}
    papers = {
        key: _from_entry(key, one, by_key.get(one.fields.get("crossref", "").lower(), one))
        for key, one in entries.items()
    }
    return list(filter(None, papers.values())), skipped + [key for key, paper in papers.items() if not paper]


def _from_entry(key: str, entry: Entry, container: Entry) -> Reference | None:
    def field(*names: str) -> str:
        return next((one.fields[name] for one in (entry, container) for name in names if name in one.fields), "")

    people = entry.persons.get("author") or entry.persons.get("editor") or []
    return reference(
        "user",
        _unicode(field("title")),
        [_name(person) for person in people],  # with BibTeX's `others`, which prints "et al."
        key=key,
        year=field("year", "date"),
        venue=_unicode(field("journal", "journaltitle", "booktitle", "school", "institution", "publisher")),
        abstract=_unicode(field("abstract")),
        doi=field("doi").replace("\\", ""),
        arxiv_id=field("eprint"),
        url=field("url"),
    )


def _is_several(person: Person) -> bool:
    """BibTeX would make one name of `A. Smith, B. Jones, C. White`, with the second for a Junior."""
    is_one = not person.lineage_names or _JUNIOR.fullmatch(" ".join(person.lineage_names)) or _ends_in_junior(person)
    return not is_one or ";" in re.sub(r"\{.*\}|&#?\w+;", "", str(person))


def _ends_in_junior(person: Person) -> bool:
    """`Steele, Guy L., Jr.`, as catalogues have it. BibTeX expects `Steele, Jr., Guy L.`."""
    middle, end = " ".join(person.lineage_names), " ".join(person.first_names + person.middle_names)
    return bool(middle and not _JUNIOR.fullmatch(middle) and _JUNIOR.fullmatch(end))


def _name(person: Person) -> str:
    given = person.lineage_names if _ends_in_junior(person) else person.first_names + person.middle_names
    return _unicode(" ".join(given + person.prelast_names + person.last_names))


def _unicode(latex: str) -> str:
    if not re.search(r"[\\{}$~]|--", latex):
        return latex
    return as_text(re.sub(r"(?<!\\)([%&])", r"\\\1", latex))


def _read_paper(data: bytes) -> Reference:
    page = read_pdf(data, pages=1)
    body = re.split(r"(?im)^\s*(?:references|bibliography)\s*$", page.text)[0]  # those DOIs are other works'
    doi, stamp = DOI.search(body), re.search(r"arXiv:(\S+)\s+\[[\w.-]+\]\s+\d+ \w+ (\d{4})", body)
    year = re.search(r"(?i)(?:©|copyright|published)\D{0,30}((?:19|20)\d\d)\b", body)
    abstract = re.split(r"(?i)\babstract\b[\s.:—-]*", body, maxsplit=1)[-1]
    paper = reference(
        "user",
        page.title if len(body.split()) >= 30 or len(body) >= 200 else "",
        re.split(r";|,| and ", page.author),
        abstract=re.split(r"(?im)^\s*(?:(?:1|I)\.?\s+)?introduction\s*$", abstract)[0],
        doi=doi[0].rstrip(".,;)") if doi else "",
        arxiv_id=stamp[1] if stamp else "",
        year=stamp[2] if stamp else year[1] if year else "",
    )
    if paper is None:
        raise BadInput("its first page has too little text to be a paper")
    return paper
