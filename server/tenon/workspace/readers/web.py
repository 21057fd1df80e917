"""A page that the user mentioned, as text. The model itself has no way to the web."""

import asyncio
import importlib
import re

from tenon.core.errors import ToolError
from tenon.text.display import one_line
from tenon.text.encoding import decode, is_binary
from tenon.workspace.readers.documents import document_text

MOST_BYTES = 10 * 2**20
LONGEST_WAIT = 20  # seconds

_BLOCKS = "p div li tr br pre h1 h2 h3 h4 h5 h6 dt dd section article blockquote title"


async def page_text(url: str, budget: int) -> str:
    data, kind, charset = await _download(url)
    text = await asyncio.to_thread(_as_text, data, kind, charset)
    return (
        text
        if len(text) <= budget
        else f"{text[:budget]}\n[Cut here: the page has {len(text):,} characters.]"
    )


async def _download(url: str) -> tuple[bytes, str, str | None]:
    await asyncio.to_thread(importlib.import_module, "httpx2")
    import httpx2

    data = bytearray()
    try:
        client = await asyncio.to_thread(httpx2.AsyncClient, follow_redirects=True, timeout=LONGEST_WAIT)
        async with asyncio.timeout(LONGEST_WAIT), client, client.stream("GET", url) as response:
            if response.is_error:
                raise ToolError(f"The site answered with status {response.status_code}.")
            async for piece in response.aiter_bytes():
                data += piece
                if len(data) > MOST_BYTES:
                    raise ToolError(f"The page is over the limit of {MOST_BYTES >> 20} MB.")
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError) as error:
        raise ToolError(
            f"The page could not be fetched ({one_line(str(error)) or 'no answer in time'})."
        ) from None
    return bytes(data), response.headers.get("content-type", ""), response.charset_encoding


def _as_text(data: bytes, kind: str, charset: str | None) -> str:
    if "pdf" in kind:
        return document_text("page.pdf", data)
    if is_binary(data):
        raise ToolError("The page is not text.")
    if "html" not in kind:
        return decode(data)[0]
    from bs4 import BeautifulSoup

    page = BeautifulSoup(data, "html.parser", from_encoding=charset)
    for element in page(["script", "style", "noscript", "template", "svg", "nav"]):
        element.decompose()
    for element in page([*_BLOCKS.split(), "td", "th"]):
        element.append("\t" if element.name in ("td", "th") else "\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in page.get_text().split("\n"))).strip()
