"""Venues: their layouts, and whether a paper keeps to their rules."""

import re
from functools import cache
from pathlib import Path

import yaml

from ari_paper.writing.escape import declarations
from ari_paper.writing.phrases import phrase
from ari_shared.base.errors import NotFound
from ari_shared.base.operations import Nothing
from ari_shared.base.pdf import opened_pdf
from ari_shared.base.text import read_text, suggestion
from ari_shared.config.paper import Language
from ari_shared.contracts.paper import (
    CHECK_FORMAT,
    GET_TEMPLATE,
    LIST_VENUES,
    FiguresManifest,
    FormatReport,
    Page,
    Template,
    Venue,
    VenueRequest,
    Venues,
)
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task
from ari_shared.store import layout
from ari_shared.store.run_config import read_run_config
from ari_shared.store.workspace import Run

CJK_FAMILIES = {"ja": "min", "zh": "gbsn"}
_BIBLIOGRAPHY = re.compile(r"^\\bibliographystyle\{[\w-]*\}\n(\\bibliography\{refs\})$", re.MULTILINE)
_PAGE_WIDTHS = {"letterpaper": 612, "a4paper": 595}
_TEMPLATE_SECTIONS = ("introduction", "related_work", "method", "setup", "results", "limitations", "conclusion")


@cache
def venues() -> dict[str, Venue]:
    found = {}
    for one in yaml.safe_load(Path(__file__).with_name("venues.yaml").read_bytes()):
        page = Page(**dict(zip(Page.model_fields, one["page"], strict=False)))
        found[one["id"]] = Venue(**one | {"page": page, "columns": page.columns})
    return found


def find_venue(name: str) -> Venue:
    if name.lower() not in venues():
        hint = suggestion(name.lower(), venues()) or f"; there are {', '.join(venues())}"
        raise NotFound(f"there is no venue {name}{hint}")
    return venues()[name.lower()]


def venue_of(run: Run, name: str) -> Venue:
    """With the user's style file, if the run has one, in place of the venue's layout."""
    venue, config = find_venue(name), read_run_config(run)
    if config is None or not config.paper.style:
        return venue
    style, folder = Path(config.paper.style), run.file(layout.EDITABLE_PAPER)
    if not (folder / style.name).is_file():
        raise NotFound(f"paper.style names {style.name}, which this run was not started with; copy it to {folder}")
    is_class = style.suffix == ".cls"
    same_class = [one for one in venues().values() if is_class and one.document_class == style.stem]
    page = (run.read_optional(layout.FIGURES, FiguresManifest) or FiguresManifest()).page or venue.page
    bibliographies = [one.bibliography for one in same_class] + [path.stem for path in sorted(folder.glob("*.bst"))]
    chooses_its_own = re.search(r"(?m)^\\bibliographystyle\{", read_text(folder / style.name))
    changes = {
        "document_class": style.stem if is_class else "article",
        "style": "" if is_class else style.stem,
        "options": config.paper.style_options or next((one.options for one in same_class), ""),
        "bibliography": "" if chooses_its_own else next(iter(bibliographies), "unsrtnat"),
    }
    return venue.model_copy(update=changes | {"page": page, "columns": page.columns})


def document(venue: Venue, language: Language, title: str, author: str, body: str, bib: str = "") -> str:
    """A whole LaTeX document around `body`, which starts with its abstract. All the arguments are LaTeX."""
    cjk = CJK_FAMILIES.get(language)
    if cjk and venue.document_class == "acmart":  # which cannot set these scripts
        venue = venue.model_copy(update={"document_class": "article", "bibliography": "unsrtnat"})
    names = {
        "abstractname": "name_abstract",
        "refname": "name_references",
        "figurename": "figure",
        "tablename": "table",
    }
    style = f"\\bibliographystyle{{{venue.bibliography}}}\n" if venue.bibliography else ""
    body = _BIBLIOGRAPHY.sub(lambda found: style + found[1], body)
    lines = [
        *([f"\\begin{{CJK}}{{UTF8}}{{{cjk}}}"] if cjk else []),
        *(f"\\renewcommand{{\\{macro}}}{{{phrase(language, name)}}}" for macro, name in names.items() if cjk),
        f"\\title{{{title}}}",
        f"\\author{{{author}}}",
        *_under_the_author(venue, phrase(language, "generated"), body),
        *(["\\clearpage", "\\end{CJK}"] if cjk else []),
    ]
    text = "\n".join(lines)
    preamble = [*_preamble(venue, bool(cjk)), *declarations(text + bib, language)]
    return "\n".join([*preamble, "", "\\begin{document}", text, "\\end{document}", ""])


def _under_the_author(venue: Venue, note: str, body: str) -> list[str]:
    """Each class has its own place for the note that a machine wrote the paper."""
    places = {"acmart": "authornote", "IEEEtran": "IEEEspecialpapernotice", "llncs": "institute"}
    command = places.get(venue.document_class)
    place = f"\\{command}{{{note}}}" if command else f"\\date{{\\small {note}}}"
    if venue.document_class == "acmart" or venue.page.abstract_first:
        abstract, end, rest = body.partition("\\end{abstract}")
        return [place, abstract + end, "\\maketitle", rest, ""]
    return [place, "\\maketitle", "", body, ""]


def _preamble(venue: Venue, cjk: bool) -> list[str]:
    """A class or a style may have loaded any package already, so none is loaded with options after it."""
    is_acm = venue.document_class == "acmart"
    is_plain = venue.document_class == "article" and not venue.style
    if is_plain:
        opening = [
            f"\\documentclass[{venue.font_size}pt,{venue.paper}{',twocolumn' * (venue.columns == 2)}]{{article}}",
            "\\usepackage[T1]{fontenc}",
            "\\usepackage{lmodern" + ",mathptmx" * venue.times + ",microtype" * (not cjk) + "}",
            f"\\usepackage[{venue.margins}]{{geometry}}",
            "\\usepackage[font=small,labelfont=bf,skip=6pt]{caption}",
        ]
    elif venue.style:
        opening = ["\\documentclass{article}", f"\\usepackage[{venue.options}]{{{venue.style}}}"]
    else:
        opening = [f"\\documentclass[{venue.options}]{{{venue.document_class}}}"]
    return [
        f"% {venue.name}, {'twocolumn' if venue.columns == 2 else 'onecolumn'}",
        *(["\\PassOptionsToPackage{numbers,sort&compress}{natbib}"] if venue.bibliography and not is_acm else []),
        # Without its own fonts, a class would fall back on bitmaps.
        *([] if is_plain or venue.document_class == "IEEEtran" else ["\\RequirePackage{lmodern}"]),
        *opening,
        *([] if is_plain or is_acm else ["\\usepackage[T1]{fontenc}"]),
        *([] if is_plain else ["\\let\\Bbbk\\relax"]),  # some fonts define it before amssymb does
        "\\usepackage{amsmath,amssymb,graphicx,booktabs,tabularx,xcolor,flafter,natbib}",
        "\\IfFileExists{upquote.sty}{\\usepackage{upquote}}{}",  # straight quotes in code
        *(["\\usepackage{CJKutf8}\n\\renewcommand{\\bfdefault}{bx}\\linespread{1.15}"] if cjk else []),
        *([] if is_acm else ["\\PassOptionsToPackage{bookmarks=false}{hyperref}"]),
        "\\usepackage{hyperref}\\hypersetup{hidelinks}",
        # Its own command allows one appendix, and swallows every heading after it.
        *(["\\let\\appendix\\appendices"] if venue.document_class == "IEEEtran" else []),
        "\\graphicspath{{figures/}}",
        "\\newcolumntype{L}{>{\\raggedright\\arraybackslash}X}",
        "\\renewcommand{\\topfraction}{0.85}\\renewcommand{\\textfraction}{0.1}\\renewcommand{\\floatpagefraction}{0.8}",
        "\\renewcommand{\\dbltopfraction}{0.85}\\renewcommand{\\dblfloatpagefraction}{0.8}",
        "\\setlength{\\emergencystretch}{3em}\\raggedbottom",
    ]


def page_texts(pdf: bytes) -> tuple[list[str], float]:
    """The text of each page, and the width of the first in points."""
    with opened_pdf(pdf) as opened:
        return [page.get_textpage().get_text_range() for page in opened], opened[0].get_width()


@handles(LIST_VENUES)
async def list_venues(task: Task, request: Nothing) -> Venues:
    return Venues(venues=list(venues().values()))


@handles(GET_TEMPLATE)
async def get_template(task: Task, request: VenueRequest) -> Template:
    venue, language = find_venue(request.venue or task.config.paper.venue), task.config.paper.language
    sections = [f"\\section{{{phrase(language, f'name_{name}')}}}" for name in _TEMPLATE_SECTIONS]
    body = "\n\n".join(["\\begin{abstract}\n\\end{abstract}", *sections])
    author = phrase(language, "anonymous" if venue.anonymous else "author")
    return Template(venue=venue, latex=document(venue, language, "Title", author, body))


@handles(CHECK_FORMAT)
async def check_format(task: Task, request: VenueRequest) -> FormatReport:
    venue = find_venue(request.venue) if request.venue else venue_of(task.run, task.config.paper.venue)
    language = task.config.paper.language
    built = [path for name in (layout.PAPER_PDF, layout.DRAFT_PDF) if (path := task.run.file(name)).exists()]
    if not built:
        raise NotFound(f"run {task.run.id} has no PDF to check; `ari paper {task.run.id}` builds one")
    pages, width = page_texts(built[0].read_bytes())
    tex = read_text(task.run.file(layout.PAPER_TEX))
    closing = "|".join(phrase(language, f"name_{name}") for name in ("statement", "availability", "references"))
    main = next((at for at, text in enumerate(pages, 1) if re.search(rf"(?mi)^(?:{closing})\s*$", text)), len(pages))
    author = re.search(r"\\author\{(.*)\}", tex)
    checks = {
        f"the main text has {main} pages, and {venue.name} allows {venue.page_limit}": main
        > (venue.page_limit or main),
        f"{venue.name} wants {venue.paper}": abs(width - _PAGE_WIDTHS[venue.paper]) > 2,
        f"{venue.name} wants {venue.columns} column(s)": ("twocolumn" in tex) != (venue.columns == 2),
        f"{venue.name} reviews anonymously, and the paper names its author": (
            venue.anonymous and author is not None and author[1] not in ("", phrase(language, "anonymous"))
        ),
        "there is no abstract": "\\begin{abstract}" not in tex,
        "a reference or a citation is undefined": any("??" in text or "[?]" in text for text in pages),
    }
    problems = [problem for problem, found in checks.items() if found]
    details = {"venue": venue.id, "main_pages": main, "page_limit": venue.page_limit}
    return FormatReport.model_validate(
        {"ok": not problems, "pages": len(pages), "problems": problems, "details": details}
    )
