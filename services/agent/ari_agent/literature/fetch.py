"""Reading a page whose address a model or a caller chose, without letting it reach private machines."""

import asyncio
import ipaddress
import socket
import zlib
from collections.abc import Awaitable, Callable

import httpx

from ari_agent.literature.connection import USER_AGENT, SourceDown
from ari_agent.literature.documents import Document, read_html, read_pdf
from ari_agent.literature.search import require_online
from ari_shared.base.errors import BadInput
from ari_shared.base.text import encoding_of, one_line
from ari_shared.config.literature import LiteratureSettings
from ari_shared.contracts.literature import FETCH_URL, FetchRequest, Page
from ari_shared.runtime.service import handles
from ari_shared.runtime.task import Task

Resolver = Callable[[str], Awaitable[list[str]]]
MAX_REDIRECTS = 5
MAX_PDF_PAGES = 60
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(address) % 2**32) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast and not address.is_reserved


@handles(FETCH_URL)
async def fetch_url(task: Task, request: FetchRequest) -> Page:
    require_online(task)
    return await fetch(request, task.settings.literature)


async def fetch(
    request: FetchRequest,
    settings: LiteratureSettings,
    resolver: Resolver = resolve,
    transport: httpx.AsyncBaseTransport | None = None,
) -> Page:
    try:
        async with asyncio.timeout(settings.seconds):
            url = httpx.URL(request.url)
            for _ in range(MAX_REDIRECTS + 1):
                addresses = await _addresses(url, settings, resolver)
                response, body = await _get(url, addresses, settings.fetch_bytes, transport)
                if not response.has_redirect_location:
                    break
                url = url.join(response.headers["location"])
            else:
                raise SourceDown(f"{request.url} redirects more than {MAX_REDIRECTS} times")
    except TimeoutError:
        raise SourceDown(f"{request.url} did not arrive in {settings.seconds:g} s") from None
    except (httpx.InvalidURL, UnicodeError) as error:
        raise BadInput(f"{request.url!r} is not a valid URL, or leads to one that is not: {error}") from error
    except (httpx.HTTPError, OSError, zlib.error) as error:
        raise SourceDown(f"cannot fetch {request.url}: {one_line(str(error)) or type(error).__name__}") from error
    if not response.is_success:
        raise SourceDown(f"{url} answered HTTP {response.status_code}")
    truncated = len(body) > settings.fetch_bytes
    document = await asyncio.to_thread(_document, response, body[: settings.fetch_bytes], truncated)
    end = request.offset + request.max_chars
    return Page(
        url=str(url),
        title=one_line(document.title, 300),
        text=document.text[request.offset : end],
        next_offset=end if end < len(document.text) else None,
        truncated=truncated,
    )


async def _addresses(url: httpx.URL, settings: LiteratureSettings, resolver: Resolver) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or (url.port or 0) > 65535:
        raise BadInput("only http and https URLs with a host and no password are fetched")
    addresses = await resolver(url.raw_host.decode())
    allowed = url.host in settings.fetch_private_hosts.lower().replace(",", " ").split()
    if not allowed and not all(map(is_public, addresses)):
        raise BadInput(f"{url.host} has a private or link-local address; only public pages are fetched")
    return addresses


async def _get(
    url: httpx.URL, addresses: list[str], limit: int, transport: httpx.AsyncBaseTransport | None
) -> tuple[httpx.Response, bytes]:
    """Connect to an address that was checked: a second look-up, or a proxy's, could give another."""
    headers = {"Host": url.netloc.decode(), "User-Agent": USER_AGENT, "Accept-Encoding": "gzip"}
    name = {"sni_hostname": url.raw_host.decode()}
    transport = transport or httpx.AsyncHTTPTransport()  # with a transport of its own, a client uses no proxy
    async with httpx.AsyncClient(transport=transport, timeout=httpx.Timeout(None, connect=5)) as client:
        for address in addresses:
            try:
                async with client.stream("GET", url.copy_with(host=address), headers=headers, extensions=name) as reply:
                    return reply, await _read(reply, limit) if reply.is_success else b""
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if address == addresses[-1]:
                    raise
    raise SourceDown(f"{url.host} has no address")


async def _read(response: httpx.Response, limit: int) -> bytes:
    """At most one byte over the limit, however well the page is compressed."""
    gzipped = response.headers.get("content-encoding", "").lower() == "gzip"
    body, inflater = bytearray(), zlib.decompressobj(zlib.MAX_WBITS | 16)
    async for chunk in response.aiter_raw():
        room = limit + 1 - len(body)
        body += inflater.decompress(chunk, room) if gzipped else chunk[:room]
        if len(body) > limit or inflater.eof:
            break
    return bytes(body)


def _document(response: httpx.Response, body: bytes, truncated: bool) -> Document:
    stated = response.headers.get("content-type", "text/html")
    kind = stated.partition(";")[0].strip().lower()
    if body.startswith(b"%PDF"):
        if truncated:
            raise BadInput(f"the PDF is larger than {len(body):,} bytes; ARI_FETCH_MAX_BYTES sets the limit")
        return read_pdf(body, MAX_PDF_PAGES)
    if not kind.startswith("text/") and not kind.endswith(("json", "xml", "x-bibtex")):
        raise BadInput(f"the page is {one_line(kind, 60)}, which is neither text nor a PDF")
    guess = "utf-8" if truncated else encoding_of  # a cut character would mislead it
    text = httpx.Response(200, headers={"content-type": stated}, content=body, default_encoding=guess).text
    return read_html(text) if "html" in kind else Document("", text)
