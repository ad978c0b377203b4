"""Web search without a key: DuckDuckGo's plain page, or a SearXNG server's JSON."""

from urllib.parse import parse_qs

from ari_agent.literature.connection import Connection, SourceDown
from ari_agent.literature.indexes import json_object
from ari_agent.literature.search import cached
from ari_shared.base.text import one_line
from ari_shared.contracts.literature import WEB_SEARCH, SearchRequest, WebResult, WebResults
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task


def _rows_of_page(body: bytes) -> list[dict[str, str]] | None:
    """As SearXNG would give them."""
    from selectolax.lexbor import LexborHTMLParser

    rows = []
    for element in LexborHTMLParser(body.decode(errors="replace")).css(".result__a, .result__snippet"):
        if element.css_matches(".result__a"):
            link = element.attributes.get("href") or ""
            target = parse_qs(link.partition("?")[2]).get("uddg", [link])[0]  # links go through a redirector
            rows.append({"url": target, "title": element.text()})
        elif rows:
            rows[-1]["content"] = element.text()
    return rows if rows or b"no-results" in body else None


def read_results(body: bytes) -> list[WebResult]:
    rows = json_object(body).get("results") if body.lstrip().startswith(b"{") else _rows_of_page(body)
    if not isinstance(rows, list):
        raise SourceDown("its reply is not a list of results; it may be asking for a captcha")
    results = {}
    for row in rows:
        url = str(row.get("url")) if isinstance(row, dict) else ""
        if url.startswith(("https://", "http://")) and "duckduckgo.com/y.js" not in url:  # those are adverts
            title, snippet = str(row.get("title") or ""), str(row.get("content") or "")
            results[url] = WebResult(title=one_line(title), url=one_line(url, 2000), snippet=one_line(snippet, 500))
    return list(results.values())


@handles(WEB_SEARCH)
async def web_search(task: Task, request: SearchRequest) -> WebResults:
    url = task.settings.literature.web_search_url

    async def ask(web: Connection) -> WebResults:
        return WebResults(results=read_results(await web.get(url, {"q": request.query, "format": "json"})))

    found = await cached(task, "The web search", f"{url} {request.query}", WebResults, ask)
    return WebResults(results=found.results[: request.limit])
