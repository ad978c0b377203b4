"""Finding prior work."""

from pydantic import Field

from ari_shared.base.operations import Data, Operation, Request, unless_default

OFFLINE = "Offline: no literature source was searched"
SOURCES = {"semantic_scholar": "Semantic Scholar", "arxiv": "arXiv", "openalex": "OpenAlex", "alphaxiv": "AlphaXiv"}


class Reference(Data):
    """A work that a literature source or the user's own files hold. Only these can be cited."""

    key: str
    """Its BibTeX key: ASCII letters and digits, unique in the run."""
    title: str
    authors: list[str] = []
    year: int | None = None
    venue: str = ""
    abstract: str = ""
    doi: str = ""
    arxiv_id: str = ""
    url: str = ""
    pdf_url: str = unless_default("")
    """Where an index says that its full text is open."""
    source: str
    retracted: bool = False
    """A source says so. Such a record only serves to keep the work out, whichever source offers it."""


class References(Data):
    """`survey.json` and `related_refs.json`."""

    version: int = 1
    papers: list[Reference] = []
    queries: list[str] = []
    notices: list[str] = []
    """Such as which sources were down."""


class SurveyRequest(Request):
    topic: str | None = Field(None, min_length=1)
    """Unset: the run's goal, and the result is saved as `survey.json`."""
    max_papers: int | None = Field(None, ge=1, le=100)


class SearchRequest(Request):
    query: str = Field(min_length=1, max_length=500)
    limit: int = Field(10, ge=1, le=100)


class WebResult(Data):
    title: str
    url: str
    snippet: str = ""


class WebResults(Data):
    results: list[WebResult] = []


class FetchRequest(Request):
    url: str = Field(min_length=1, max_length=2000)
    offset: int = Field(0, ge=0)
    """The character to start at."""
    max_chars: int = Field(8000, ge=1, le=100_000)


class Page(Data):
    url: str
    """After redirects."""
    title: str = ""
    text: str
    next_offset: int | None = None
    """Set when more text follows."""
    truncated: bool = False
    """The page is larger than the size limit, and its end was not read."""


class CollectRequest(Request):
    max_rounds: int = Field(3, ge=1, le=10)
    min_papers: int = Field(15, ge=1, le=100)
    """Searching stops once this many relevant papers are known."""


class Collected(Data):
    papers: int
    rounds: int
    notices: list[str] = []


SURVEY = Operation("agent", "survey", SurveyRequest, References, "Find prior work on a topic, in every source.")
SEARCHES = [
    Operation("agent", f"search_{source}", SearchRequest, References, f"Search {name}.")
    for source, name in SOURCES.items()
]
WEB_SEARCH = Operation("agent", "web_search", SearchRequest, WebResults, "Search the web.")
FETCH_URL = Operation("agent", "fetch_url", FetchRequest, Page, "Read a public page or PDF as text.")
COLLECT_REFERENCES = Operation(
    "agent", "collect_references_iterative", CollectRequest, Collected, "Gather the works that a run's paper may cite."
)
