"""A web page as text. Each host on the way is put to the caller before anything is sent to it."""

import asyncio
import importlib
import ipaddress
import socket
import urllib.request
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from tenon import __version__
from tenon.core.errors import ToolError
from tenon.text.display import one_line
from tenon.text.encoding import is_binary
from tenon.workspace.readers.documents import document_text
from tenon.workspace.readers.html import as_markdown, from_xhtml

if TYPE_CHECKING:
    import httpx2

MOST_BYTES = 10 * 2**20
LONGEST_WAIT = 20  # seconds, for each host on the way
_MOST_REDIRECTS = 10
_HEADERS = {"User-Agent": f"Tenon/{__version__}", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}


@dataclass(frozen=True)
class Site:
    host: str
    private_port: int | None  # set if the address is not public; each port there is a service of its own


Permit = Callable[[str, Site], Awaitable[None]]  # gets the URL, and raises `ToolError` to refuse


def site_of(url: str) -> Site:
    """Return the URL's site without a look-up, which would itself tell the name to others."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").rstrip(".")
        port = _port(url)
    except ValueError as error:
        raise ToolError(f"That is no URL ({error}).") from None
    if parts.scheme not in ("http", "https") or not host or "\\" in parts.netloc:
        raise ToolError("The URL must start with http:// or https://. For a file, use read_file.")
    is_private = f".{host}".endswith(".localhost") or _is_private(host)
    return Site(host, port if is_private else None)


async def page_text(url: str, permit: Permit) -> tuple[str, str]:
    """Return the URL after all redirects, and the page's text. The caller has allowed `site_of(url)`."""
    await asyncio.to_thread(importlib.import_module, "httpx2")
    import httpx2

    allowed = {site_of(url)}

    async def enter(site: Site) -> None:
        if site not in allowed:
            await permit(url, site)
            allowed.add(site)

    try:
        async with await asyncio.to_thread(httpx2.AsyncClient, timeout=LONGEST_WAIT) as client:
            for _ in range(_MOST_REDIRECTS + 1):
                site = site_of(url)
                await enter(site)
                addresses = await _addresses(url)
                if any(map(_is_private, addresses)):
                    await enter(Site(site.host, _port(url)))
                async with asyncio.timeout(LONGEST_WAIT):
                    response, data = await _download(client, url, addresses)
                if not response.has_redirect_location:
                    kind = response.headers.get("content-type", "").lower()
                    charset = response.charset_encoding
                    return url, await asyncio.to_thread(_as_text, data, kind, charset, url)
                url = urljoin(url, response.headers["location"])
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        raise ToolError(
            f"The page could not be fetched ({one_line(str(error)) or 'no answer in time'})."
        ) from None
    raise ToolError(f"The page redirects over {_MOST_REDIRECTS} times.")


def _port(url: str) -> int:
    parts = urlsplit(url)
    return parts.port or (443 if parts.scheme == "https" else 80)


def _is_private(host: str) -> bool:
    """Tell whether the host is an IP address that is not public. For a name, the answer is no."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    unmapped = getattr(address, "ipv4_mapped", None) or address
    return not unmapped.is_global or address.is_multicast


def _has_proxy(url: str) -> bool:
    parts = urlsplit(url)
    proxies = urllib.request.getproxies().keys() & {parts.scheme, "all"}
    return bool(proxies) and not urllib.request.proxy_bypass(parts.hostname or "")


async def _addresses(url: str) -> list[str]:
    try:
        async with asyncio.timeout(LONGEST_WAIT):
            found = await asyncio.get_running_loop().getaddrinfo(
                urlsplit(url).hostname, None, type=socket.SOCK_STREAM
            )
    except socket.gaierror:
        if _has_proxy(url):  # Often only the proxy knows public names.
            return []
        raise
    return list(dict.fromkeys(str(socket_address[0]) for *_, socket_address in found))


async def _download(
    client: "httpx2.AsyncClient", url: str, addresses: list[str]
) -> tuple["httpx2.Response", bytes]:
    """Fetch the URL from the addresses that were judged, since a second look-up could give others."""
    import httpx2

    named = httpx2.URL(url)
    targets = [named] if _has_proxy(url) else [named.copy_with(host=address) for address in addresses]
    headers = _HEADERS | {"Host": named.netloc.decode()}
    extensions = {"sni_hostname": named.raw_host.decode()}
    client.cookies.clear()
    for target in targets:
        try:
            async with client.stream("GET", target, headers=headers, extensions=extensions) as response:
                return response, await _body(response)
        except httpx2.ConnectError:
            if target == targets[-1]:
                raise
    raise ToolError("The host has no address.")


async def _body(response: "httpx2.Response") -> bytes:
    if response.is_error:
        raise ToolError(f"The site answered with status {response.status_code}.")
    data = bytearray()
    async for piece in response.aiter_bytes():
        data += piece
        if len(data) > MOST_BYTES:
            raise ToolError(f"The page is over the limit of {MOST_BYTES >> 20} MB.")
    return bytes(data)


def _as_text(data: bytes, kind: str, charset: str | None, url: str) -> str:
    if "pdf" in kind:
        return document_text("page.pdf", data)
    is_wide = (charset or "").startswith("utf-16")  # Such text holds NULs, and needs no BOM here.
    if is_binary(data) and not is_wide:
        raise ToolError("The page is not text.")
    if "html" in kind:
        return as_markdown(from_xhtml(data) if "xhtml" in kind else data, url, charset)
    from bs4 import UnicodeDammit

    # A BOM outranks these encodings.
    declared = [charset, "utf-8"] if charset else ["utf-8"]
    if not data:
        return ""
    return UnicodeDammit(data, user_encodings=declared).unicode_markup or ""
