"""Science data, figures and the manuscript."""

from typing import Literal

from pydantic import Field, JsonValue

from ari_shared.base.operations import Data, Nothing, Operation, Request, unless_default
from ari_shared.base.text import shorten
from ari_shared.config.paper import Language

_MAX_POINTS = 10
SectionName = Literal[
    "abstract", "introduction", "related_work", "method", "setup", "results", "discussion", "limitations", "conclusion"
]
FigureKind = Literal["plot", "picture", "svg"]
"""A plot of measurements, a picture of what the best configuration wrote, or a diagram of the method."""


class ScienceSummary(Data):
    configurations: int
    facts: int
    outcome: str


class Series(Data):
    """What one artist really drew."""

    kind: str
    label: str = ""
    x: list[float] = []
    y: list[float] = []
    names: list[str] = []
    """For each point, the tick label under it, where an axis names things."""


class Panel(Data):
    x_label: str = ""
    y_label: str = ""
    x_is_named: bool = False
    y_is_named: bool = False
    title: str = unless_default("")
    series: list[Series] = []


class Figure(Data):
    id: str
    """`fig_N`. Its LaTeX label is `fig:N`."""
    kind: FigureKind = "plot"
    origin: Literal["model", "standard"]
    caption: str
    pdf: str
    png: str
    source: str
    """The plotting code or SVG. All three paths are relative to the checkpoint."""
    job_id: str
    panels: list[Panel] = []
    name: str = unless_default("")
    """Of a plot that the system draws: `search`, or one that follows from what it shows."""
    share: float | None = unless_default(None)
    """The part of a line's width at which its type is as large as the caption's."""
    wide: bool = unless_default(False)
    """It spans both columns."""

    @property
    def drawn(self) -> str:
        """What its panels hold, for a model that cannot look at it. Only a line's course is not in a table."""
        titles = [panel.title for panel in self.panels if panel.title]
        lines = [f"Panels: {', '.join(titles)}." if titles else "One panel." * (len(self.panels) == 1)]
        for panel in self.panels:
            for series in (one for one in panel.series if one.label and len(one.x) > 2 and not any(one.names)):
                step = len(series.x) // _MAX_POINTS + 1
                points = " ".join(
                    f"({x:.3g}, {y:.3g})" for x, y in zip(series.x[::step], series.y[::step], strict=False)
                )
                lines.append(f"{panel.title} {series.label}: {points}".strip())
        return shorten("\n  ".join(lines), 1500)


class Page(Data):
    """A layout's measures, in points."""

    text_width: float
    column_width: float
    caption_size: float
    abstract_first: bool = False
    """The class sets the abstract with the title, and loses one that follows it."""

    @property
    def columns(self) -> Literal[1, 2]:
        return 2 if self.column_width < 0.6 * self.text_width else 1


class FiguresManifest(Data):
    """`figures_manifest.json`."""

    version: int = 1
    figures: list[Figure] = []
    notices: list[str] = []
    """Why a figure of the model's was not used."""
    page: Page | None = unless_default(None)
    """As LaTeX measured it with the user's style file."""
    asked: str = unless_default("")
    """The digest of the prompt for the model's figures. The same question is not paid for twice."""


class PlotSpec(Data):
    """A plot of one experiment. A factor that is not in `x`, `series`, `panels` or `where` is averaged over."""

    experiment: str
    show: Literal["mean", "difference", "speedup", "curve"]
    y: str = ""
    """A metric; of a curve, a column."""
    x: str = ""
    """A factor; of a curve, a column."""
    series: str = ""
    panels: list[str] = []
    where: list[str] = []
    """Such as `dataset=wine`."""
    against: str = ""
    """The level of the treatment that a difference is from, if not the control."""
    table: str = ""
    """Of a curve, if several have its columns."""
    weight: str = ""
    """Of a curve: the column that counts each row's examples."""
    diagonal: bool = False
    """Of a curve: also draw y = x."""


class FiguresRequest(Request):
    n_figures: int | None = Field(None, ge=1, le=8)
    """Unset: `paper.figures`."""
    feedback: str = ""
    """What the vision review said of the last attempt."""
    plots: list[PlotSpec] = unless_default([])
    """Unset: the usual ones."""


class FiguresMade(Data):
    figures: list[str]
    notices: list[str] = []


class WritePaper(Request):
    author_name: str = ""
    paper_context: str = ""
    """The user's notes for the writer."""
    venue: str | None = None
    language: Language | None = None


class Refine(Request):
    after_audit: bool = unless_default(False)
    """Mend only what the audit of the refined paper still found."""


class PaperWritten(Data):
    title: str = ""
    changed_sections: list[str] = []
    notices: list[str] = []
    skipped_reason: str = ""


class SectionRequest(Request):
    section: SectionName
    paper_context: str = ""


class ReviewSection(SectionRequest):
    text: str


class ReviseSection(ReviewSection):
    instructions: list[str] = Field(min_length=1)


class SectionText(Data):
    text: str
    """Markdown with `$math$`, `[[fact]]` and `[@citation]`."""
    latex: str
    problems: list[str]
    """Numbers, facts and citations in it that nothing supports."""


class SectionReview(Data):
    accept: bool
    issues: list[str] = []
    """Each says what to change."""


class CompilePaper(Request):
    phase: Literal["draft", "final"] = "final"
    """A draft goes to `draft/full_paper.pdf`, for reviewers only."""


class Compiled(Data):
    pdf_path: str
    """Relative to the checkpoint."""
    pages: int
    notices: list[str] = []
    flagged: int = 0
    """Findings of the gate that the PDF points out."""


class LatexPacked(Data):
    zip_path: str
    """Relative to the checkpoint."""
    files: list[str]


class Edits(Data):
    edited: list[str]
    """The files in `paper/` that a person changed or added."""


class Availability(Data):
    """`finalize_paper.json`."""

    version: int = 1
    injected: bool
    ref: str | None = None
    bundle_sha256: str | None = None
    doi: str | None = None


class Venue(Data):
    id: str
    name: str
    page_limit: int | None = None
    """For the main text, without references."""
    columns: Literal[1, 2] = 1
    font_size: int = 10
    paper: str = "letterpaper"
    margins: str = "margin=1in"
    """Options of the geometry package."""
    times: bool = True
    anonymous: bool = False
    document_class: str = "article"
    options: str = ""
    """Of a class other than `article`, which then sets the page, or of the style."""
    style: str = ""
    """The user's package, which sets the page."""
    bibliography: str = "unsrtnat"
    """BibTeX's style. Empty where the user's style file chooses it."""
    page: Page


class Venues(Data):
    venues: list[Venue]


class VenueRequest(Request):
    venue: str | None = None
    """Unset: `paper.venue`."""


class Template(Data):
    venue: Venue
    latex: str


class FormatReport(Data):
    ok: bool
    pages: int
    problems: list[str]
    details: dict[str, JsonValue] = {}


NODES_TO_SCIENCE_DATA = Operation(
    "paper", "nodes_to_science_data", Nothing, ScienceSummary, "Write science_data.json and verified_context.json."
)
GENERATE_FIGURES = Operation("paper", "generate_figures", FiguresRequest, FiguresMade, "Draw the standard plots.")
GENERATE_FIGURES_LLM = Operation(
    "paper", "generate_figures_llm", FiguresRequest, FiguresMade, "Have a model draw figures, and check their data."
)
WRITE_PAPER = Operation("paper", "write_paper_iterative", WritePaper, PaperWritten, "Write the manuscript.")
GENERATE_SECTION = Operation("paper", "generate_section", SectionRequest, SectionText, "Draft one section.")
REVIEW_SECTION = Operation("paper", "review_section", ReviewSection, SectionReview, "Review one section.")
REVISE_SECTION = Operation("paper", "revise_section", ReviseSection, SectionText, "Revise one section.")
PAPER_REFINE = Operation("paper", "paper_refine", Refine, PaperWritten, "Revise the manuscript after its reviews.")
TAKE_EDITS = Operation("paper", "take_edits", Nothing, Edits, "Make edits in paper/ the manuscript.", public=False)
COMPILE_PAPER = Operation("paper", "compile_paper", CompilePaper, Compiled, "Build the PDF.")
EXPORT_LATEX = Operation("paper", "export_latex", Nothing, LatexPacked, "Pack the sources for Overleaf or arXiv.")
INJECT_CODE_AVAILABILITY = Operation(
    "paper", "inject_code_availability", Nothing, Availability, "Say in the paper where its bundle is."
)
LIST_VENUES = Operation("paper", "list_venues", Nothing, Venues, "List the layouts that a paper can take.")
GET_TEMPLATE = Operation("paper", "get_template", VenueRequest, Template, "Give a venue's empty LaTeX document.")
CHECK_FORMAT = Operation("paper", "check_format", VenueRequest, FormatReport, "Check the PDF against a venue's rules.")
