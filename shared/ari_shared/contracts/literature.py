"""Finding prior work."""

from ari_shared.operations import Data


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
    source: str


class References(Data):
    """`survey.json` and `related_refs.json`."""

    version: int = 1
    papers: list[Reference] = []
    queries: list[str] = []
    notices: list[str] = []
    """Such as which sources were down."""
