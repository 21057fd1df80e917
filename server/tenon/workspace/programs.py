"""Running the programs that Tenon relies on, git and ripgrep."""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path


async def run_program(
    arguments: Sequence[str | Path],
    cwd: Path,
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Cancelling ends the program."""
    # Its own session keeps a Ctrl-C in the terminal from reaching it in the middle of a write.
    process = await asyncio.create_subprocess_exec(
        *arguments,
        cwd=cwd,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        stdout, stderr = await process.communicate(stdin)
    except BaseException:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()
        raise
    return subprocess.CompletedProcess(arguments, await process.wait(), stdout, stderr)


def names_in(listing: bytes) -> Iterator[str]:
    """Each is ended by a NUL. A piece at a time, so that a huge listing holds up no other thread."""
    start = 0
    while end := listing.rfind(b"\0", start, start + (1 << 20)) + 1:
        yield from os.fsdecode(listing[start : end - 1]).split("\0")
        start = end
