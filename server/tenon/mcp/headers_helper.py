"""Runs an entry's `headersHelper`: a command that prints headers, such as a short-lived token."""

import asyncio
import json
import re
import subprocess
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from pathlib import Path

import httpx2

from tenon.core.cancellation import uninterrupted
from tenon.core.errors import TenonError
from tenon.core.process_groups import NEW_GROUP, ProcessGroups
from tenon.text.display import one_line

_TIME_LIMIT = 10  # seconds
_MOST_OUTPUT = 2**16  # bytes of each stream
_HEADER_TEXT = re.compile(r"[\t -~]*")


class HeadersError(TenonError, httpx2.RequestError):
    """A failed `headersHelper`. It is a `RequestError`, since any other would only close the connection."""


async def run_helper(command: str, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Return the headers that the command prints. No error quotes them, since they are secret."""
    process = await asyncio.create_subprocess_shell(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=folder,
        env=env,
        **NEW_GROUP,
    )
    groups = ProcessGroups()
    groups.add(process.pid)
    try:
        async with asyncio.timeout(_TIME_LIMIT):
            assert process.stdout and process.stderr
            output, errors = await asyncio.gather(_start_of(process.stdout), _start_of(process.stderr))
            await process.wait()
    except TimeoutError:
        raise HeadersError(f"Its `headersHelper` took over {_TIME_LIMIT} s. Try it in a terminal.") from None
    finally:
        await uninterrupted(groups.close())
    if process.returncode:
        reason = one_line(errors.decode(errors="replace").strip(), 300) or "no message"
        raise HeadersError(
            f"Its `headersHelper` failed with exit code {process.returncode} ({reason}). "
            "Try it in a terminal."
        )
    if len(output) > _MOST_OUTPUT:
        raise HeadersError(
            f"Its `headersHelper` printed over {_MOST_OUTPUT >> 10} KiB. Try it in a terminal."
        )
    try:
        headers = json.loads(output)
    except (ValueError, RecursionError):
        headers = None
    if not isinstance(headers, dict) or not all(map(_is_header_text, [*headers, *headers.values()])):
        raise HeadersError('Its `headersHelper` must print one JSON object, such as {"Authorization": "…"}.')
    return {name: value.strip() for name, value in headers.items()}


async def _start_of(stream: asyncio.StreamReader) -> bytes:
    """Read the stream to its end, but keep only enough to tell whether it was over the limit."""
    kept = b""
    while chunk := await stream.read(_MOST_OUTPUT):
        if len(kept) <= _MOST_OUTPUT:
            kept += chunk
    return kept


class RenewingAuth(httpx2.Auth):
    """Asks for new headers when the server refuses the last ones, and sends the request once more."""

    def __init__(self, renew: Callable[[], Awaitable[dict[str, str]]]) -> None:
        self._renew = renew
        self._renewed: dict[str, str] = {}

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        request.headers.update(self._renewed)
        response = yield request
        if response.status_code != 401:
            return
        self._renewed = await self._renew()
        request.headers.update(self._renewed)
        response = yield request
        if response.status_code == 401 and request.method == "POST":
            raise HeadersError("It refused the headers (HTTP 401). Check what `headersHelper` prints.")


def _is_header_text(text: object) -> bool:
    return isinstance(text, str) and _HEADER_TEXT.fullmatch(text) is not None
