"""Where prior work is looked for."""

from typing import Annotated, Literal

from pydantic import Field, SecretStr

from ari_shared.config.section import Env, Section

Source = Literal["semantic_scholar", "arxiv", "openalex", "alphaxiv"]


class RetrievalConfig(Section):
    backend: Annotated[Literal["semantic_scholar", "alphaxiv", "both"], Env("ARI_RETRIEVAL_BACKEND")] = (
        "semantic_scholar"
    )
    """`semantic_scholar` searches it, arXiv and OpenAlex; `alphaxiv` only AlphaXiv; `both` all four."""
    sources: list[Source] | None = None
    """The sources by name, in place of `backend`. An empty list leaves only your own files."""
    alphaxiv_endpoint: str | None = None
    """Another AlphaXiv server for this run. It is sent no key."""
    survey_papers: Annotated[int, Env("ARI_SURVEY_PAPERS"), Field(ge=1, le=100)] = 12
    """Papers that the survey keeps, besides your own."""

    @property
    def chosen(self) -> list[Source]:
        if self.sources is not None:
            return self.sources
        indexes: list[Source] = ["semantic_scholar", "arxiv", "openalex"]
        if self.backend == "semantic_scholar":
            return indexes
        return [*indexes, "alphaxiv"] if self.backend == "both" else ["alphaxiv"]


class LiteratureSettings(Section):
    semantic_scholar_url: Annotated[str, Env("ARI_S2_URL")] = "https://api.semanticscholar.org/graph/v1"
    """Semantic Scholar's graph API."""
    semantic_scholar_key: Annotated[SecretStr | None, Env("S2_API_KEY")] = None
    """Optional; callers without one share a rate limit."""
    semantic_scholar_interval: Annotated[float, Env("ARI_S2_INTERVAL"), Field(ge=0)] = 1
    """Seconds between requests to it."""
    arxiv_url: Annotated[str, Env("ARI_ARXIV_URL")] = "https://export.arxiv.org/api/query"
    """arXiv's query endpoint."""
    arxiv_interval: Annotated[float, Env("ARI_ARXIV_INTERVAL"), Field(ge=0)] = 3
    """Seconds between requests to it. arXiv's terms ask for three."""
    openalex_url: Annotated[str, Env("ARI_OPENALEX_URL")] = "https://api.openalex.org"
    """OpenAlex's API."""
    openalex_key: Annotated[SecretStr | None, Env("OPENALEX_API_KEY")] = None
    """Optional; without one, about 100 searches a day are served."""
    alphaxiv_url: Annotated[str, Env("ARI_ALPHAXIV_ENDPOINT")] = "https://api.alphaxiv.org/mcp/v1"
    """AlphaXiv's MCP server."""
    alphaxiv_key: Annotated[SecretStr | None, Env("ALPHAXIV_API_KEY")] = None
    """Its bearer token, if it asks for one."""
    web_search_url: Annotated[str, Env("ARI_WEB_SEARCH_URL")] = "https://html.duckduckgo.com/html/"
    """DuckDuckGo's plain page, or the `/search` endpoint of a SearXNG server."""
    seconds: Annotated[float, Env("ARI_LITERATURE_SECONDS"), Field(gt=0)] = 20
    """The longest wait for one search or page, retries included."""
    cache_days: Annotated[float, Env("ARI_LITERATURE_CACHE_DAYS"), Field(ge=0)] = 7
    """How long search results are reused."""
    fetch_bytes: Annotated[int, Env("ARI_FETCH_MAX_BYTES"), Field(ge=1)] = 10 * 2**20
    """The most that is read of one page."""
    fetch_private_hosts: Annotated[str, Env("ARI_FETCH_PRIVATE_HOSTS")] = ""
    """Host names, separated by commas, that `fetch_url` may reach although their addresses are private."""
