"""AlphaXiv, an MCP server. Its replies have no fixed form, so only arXiv ids are taken and arXiv gives the rest."""

from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from ari_agent.literature.connection import Connection, SourceDown
from ari_agent.literature.indexes import ask_arxiv
from ari_agent.literature.references import ARXIV_ID
from ari_shared.base.errors import first_of
from ari_shared.base.text import one_line
from ari_shared.config.literature import LiteratureSettings
from ari_shared.contracts.literature import Reference

_SEARCH_TOOLS = ("full_text_papers_search", "embedding_similarity_search", "discover_papers")


async def alphaxiv(web: Connection, settings: LiteratureSettings, query: str, limit: int) -> list[Reference]:
    try:
        reply = await _search(settings, query)
    except* (SourceDown, MCPError, httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, RuntimeError) as group:
        error = first_of(group)
        raise SourceDown(one_line(str(error)) or type(error).__name__) from error
    ids = list(dict.fromkeys(ARXIV_ID.findall(reply)))[:limit]
    if not ids:
        return []
    found = await ask_arxiv(web, settings, {"id_list": ",".join(ids), "max_results": len(ids)})
    by_id = {paper.arxiv_id: paper for paper in found}
    return [by_id[one].model_copy(update={"source": "alphaxiv"}) for one in ids if one in by_id]


async def _search(settings: LiteratureSettings, query: str) -> str:
    key = settings.alphaxiv_key
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=settings.seconds) as http,
        Client(streamable_http_client(settings.alphaxiv_url, http_client=http)) as client,
    ):
        offered = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        name = next((name for name in _SEARCH_TOOLS if name in offered), None)
        if name is None:
            raise SourceDown(f"it offers none of the tools {', '.join(_SEARCH_TOOLS)}")
        schema = offered[name]
        fields = schema.get("properties", {})
        arguments = {field: _argument(fields.get(field, {}), query) for field in schema.get("required") or ["query"]}
        result = await client.call_tool(name, arguments)
    text = "\n".join(getattr(part, "text", "") for part in result.content)
    if result.is_error:
        raise SourceDown(f"{name} failed: {text}")
    return text


def _argument(schema: dict[str, Any], query: str) -> object:
    """The search tools differ in what they require: a question, keywords, a level of effort."""
    if choices := schema.get("enum"):
        return choices[0]
    if schema.get("type") in ("number", "integer"):
        return schema.get("minimum", 1)
    return query.split() if schema.get("type") == "array" else query
