"""Running the programs that Tenon relies on, git and ripgrep."""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

_PIECE = 2**20  # bytes


async def run_program(
    arguments: Sequence[str | Path],
    cwd: Path,
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run the program to its end. Cancelling this ends the program."""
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
        assert process.stdin and process.stdout and process.stderr
        stdout, stderr, _ = await asyncio.gather(
            process.stdout.read(), process.stderr.read(), _feed(process.stdin, stdin)
        )
        code = await process.wait()
    except BaseException:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()
        raise
    return subprocess.CompletedProcess(arguments, code, stdout, stderr)


async def _feed(pipe: asyncio.StreamWriter, data: bytes) -> None:
    """Write the data a piece at a time, since the pipe copies what it cannot send at once."""
    with contextlib.closing(pipe), contextlib.suppress(ConnectionError):
        for start in range(0, len(data), _PIECE):
            pipe.write(data[start : start + _PIECE])
            await pipe.drain()


def names_in(listing: bytes) -> Iterator[str]:
    """Yield the NUL-ended names, decoding a piece at a time so that a huge listing holds up no thread."""
    start = 0
    while end := listing.rfind(b"\0", start, start + _PIECE) + 1:
        yield from os.fsdecode(listing[start : end - 1]).split("\0")
        start = end
