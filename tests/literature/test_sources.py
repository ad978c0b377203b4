import asyncio
import json
import re
import time
from contextlib import suppress

import pytest
import uvicorn
from hypothesis import given
from hypothesis import strategies as st

from ari_agent.literature.connection import SourceDown
from ari_agent.literature.indexes import read_arxiv, read_openalex, read_semantic_scholar
from ari_agent.literature.references import Shelf, reference
from ari_agent.literature.search import search_all
from ari_shared.base.errors import AriError, BadInput
from ari_shared.contracts.literature import (
    SEARCHES,
    WEB_SEARCH,
    SearchRequest,
)
from tests.support.processes import eventually, free_port, third_party_data
from tests.support.system import empty_run, task_in
from tests.support.websites import Reply

SEARCH_SEMANTIC_SCHOLAR, SEARCH_ARXIV, SEARCH_OPENALEX, SEARCH_ALPHAXIV = SEARCHES
QUERY = SearchRequest(query="cache-aware sparse products")


async def test_recorded_replies_are_read(online, site):
    data = third_party_data("literature")
    site.routes = {
        "/s2": (data / "semantic_scholar/search_page.json").read_bytes(),
        "/arxiv": (data / "arxiv/query_page.xml").read_bytes(),
        "/openalex": (data / "openalex/works_search.json").read_bytes(),
    }
    async with online() as runtime:
        searches = (SEARCH_SEMANTIC_SCHOLAR, SEARCH_ARXIV, SEARCH_OPENALEX)
        scholar, arxiv, openalex = [(await runtime.call(search, QUERY)).papers for search in searches]
    assert len(scholar) == len(arxiv) == 10
    assert scholar[4].title == "Neural Turing Machines"
    assert (arxiv[0].arxiv_id, arxiv[0].year) == ("2202.12139", 2022)
    assert all(paper.authors and paper.abstract for paper in arxiv)
    assert (openalex[0].arxiv_id, openalex[0].key) == ("2312.07559", "lala2023paperqa")
    assert openalex[0].abstract.startswith("Large Language Models")
    with pytest.raises(SourceDown, match="refused the query"):
        read_arxiv((data / "arxiv/error_bad_id.xml").read_bytes())


async def test_each_source_is_asked_in_its_own_way(online, site):
    site.routes |= {"/s2": {"total": 0, "offset": 0}, "/arxiv": '<feed xmlns="http://www.w3.org/2005/Atom"/>'}
    async with online(semantic_scholar_key="s2-secret") as runtime:
        assert not (await runtime.call(SEARCH_SEMANTIC_SCHOLAR, QUERY)).papers
        await runtime.call(SEARCH_ARXIV, SearchRequest(query="the sparse product"))
    [scholar] = site.asked("/s2/paper/search")
    assert (scholar["query"], scholar.headers["x-api-key"]) == ("cache aware sparse products", "s2-secret")
    searches = [request["search_query"] for request in site.asked("/arxiv")]
    assert searches == ["all:sparse AND all:product", "all:sparse OR all:product"]
    assert "x-api-key" not in site.asked("/arxiv")[0].headers


async def test_answers_are_cached_and_outlive_an_outage(online, site, runtime):
    async with online() as connected:
        first = await connected.call(SEARCH_OPENALEX, QUERY)
        assert await connected.call(SEARCH_OPENALEX, QUERY) == first
    assert len(site.requests) == 1
    site.routes["/openalex"] = Reply(status=429, headers={"X-RateLimit-Remaining": "0"})
    async with online(cache_days=0) as connected:
        assert await connected.call(SEARCH_OPENALEX, QUERY) == first
    assert len(site.requests) == 2, "a spent allowance is not retried"


async def test_punctuation_is_not_taken_for_a_sources_own_syntax(online, site):
    works, feed = site.routes["/openalex"], site.routes["/arxiv"]
    site.routes["/openalex"] = lambda asked: Reply(status=400) if {"*", "?"} & set(asked["search"]) else works
    site.routes["/arxiv"] = lambda asked: Reply(status=400) if "all: " in asked["search_query"] else feed
    async with online() as runtime:
        for search in (SEARCH_OPENALEX, SEARCH_ARXIV):
            assert (await runtime.call(search, SearchRequest(query="A* search for all: is it optimal?"))).papers


async def test_a_refused_query_does_not_put_its_source_down(online, site):
    papers = site.routes["/s2"]
    site.routes["/s2"] = lambda asked: Reply({"error": "no"}, status=400) if asked["query"] == "odd" else papers
    async with online() as runtime:
        found = await search_all(task_in(runtime, empty_run(runtime)), ["semantic_scholar"], ["odd", "sparse"])
    assert (len(found.result_lists), found.down) == (1, {})


async def test_offline_nothing_is_asked(runtime):
    with pytest.raises(BadInput, match="offline"):
        await runtime.call(SEARCH_ARXIV, QUERY)


async def test_a_busy_source_is_tried_again_at_its_pace(online, site):
    times, feed = [], site.routes["/arxiv"]
    site.routes["/arxiv"] = lambda _: times.append(time.monotonic()) or (Reply(status=429) if len(times) < 2 else feed)
    async with online(seconds=8, arxiv_interval=0.7) as runtime:
        assert len((await runtime.call(SEARCH_ARXIV, QUERY)).papers) == 2
    assert times[1] - times[0] >= 0.7


async def test_alphaxiv_finds_ids_and_arxiv_describes_them(online):
    from mcp.server import MCPServer

    service, port = MCPServer("stand-in"), free_port()

    @service.tool()
    def discover_papers(question: str, keywords: list[str], difficulty: int) -> str:
        return f"For {question}: 1. **A made-up title** (arXiv cs/0201082) 2. [ID=2101.00001v2] 3. 2101.99999"

    server = uvicorn.Server(uvicorn.Config(service.streamable_http_app(), port=port, log_config=None))
    serving = asyncio.create_task(server.serve())
    await eventually(lambda: server.started)
    try:
        async with online(alphaxiv_url=f"http://127.0.0.1:{port}/mcp") as runtime:
            papers = (await runtime.call(SEARCH_ALPHAXIV, QUERY)).papers
    finally:
        server.should_exit = True
        await serving
    assert [(paper.arxiv_id, paper.source) for paper in papers] == [
        ("cs/0201082", "alphaxiv"),
        ("2101.00001", "alphaxiv"),
    ]
    assert papers[0].title == "Sparse matrix reordering"


@pytest.mark.parametrize("listening", [True, False])
async def test_alphaxiv_down_is_named(online, site, listening):
    site.routes["/mcp"] = Reply(status=401)
    async with online(**{} if listening else {"alphaxiv_url": f"http://127.0.0.1:{free_port()}"}) as runtime:
        with pytest.raises(AriError, match="AlphaXiv is unavailable"):
            await runtime.call(SEARCH_ALPHAXIV, QUERY)


async def test_web_search_reads_both_forms(online, site):
    page = """<a class="result__a" href="//x.test/l/?uddg=https%3A%2F%2Fa.test%2Fp%3Fq%3D1&rut=0">A <b>page</b></a>
    <a class="result__snippet">On <b>sparse</b> things</a> <a class="result__a" href="javascript:x">No</a>"""
    searx = {"results": [{"url": "https://a.test/p?q=1", "title": "A page", "content": "On sparse things"}]}
    async with online(cache_days=0) as runtime:
        for site.routes["/web"] in (page, searx):
            [result] = (await runtime.call(WEB_SEARCH, QUERY)).results
            assert (result.url, result.title, result.snippet) == ("https://a.test/p?q=1", "A page", "On sparse things")
        site.routes["/web"] = "<p>Prove that you are human</p>"
        with pytest.raises(AriError, match="captcha"):
            await runtime.call(WEB_SEARCH, SearchRequest(query="other"))


FIELDS = ["data", "results", "title", "authors", "name", "year", "externalIds", "DOI", "abstract_inverted_index", "doi"]
JUNK = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=5),
    max_leaves=12,
)


@given(JUNK)
def test_any_reply_gives_titled_papers_or_says_the_source_is_down(value):
    for read in (read_semantic_scholar, read_openalex, read_arxiv):
        for body in (value, {"data": [value], "results": [value]}):
            with suppress(SourceDown):
                assert all(paper.title for paper in read(json.dumps(body).encode()))


@given(
    st.lists(st.tuples(st.text(min_size=1, max_size=25), st.text(max_size=6), st.sampled_from(["", "k", "K", "é:"])))
)
def test_keys_are_plain_unique_and_stable(rows):
    papers = [paper for title, name, key in rows if (paper := reference("user", title, [name], key=key))]
    keys = list(Shelf(papers).papers)
    assert all(re.fullmatch(r"[A-Za-z0-9]+", key) for key in keys)
    assert len({key.lower() for key in keys}) == len(keys)
    assert list(Shelf(papers * 2).papers) == keys
