"""The terminal's keys. Those typed while nothing is being asked wait in the terminal until they are taken."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Iterator

from tenon_cli import streams

if sys.platform == "win32":
    import msvcrt

    def take_typed() -> str:
        keys = ""
        while msvcrt.kbhit():
            key = msvcrt.getwch()
            if key in "\0\xe0" and msvcrt.kbhit():
                msvcrt.getwch()  # the second half of an arrow or a function key
            else:
                keys += key
        return keys

    async def read() -> str:
        while not (keys := take_typed()):
            await asyncio.sleep(0.02)
        if keys in ("\x04", "\x1a"):
            return ""
        streams.write(sys.stderr, keys.replace("\r", "\n").replace("\b", "\b \b"))
        return keys.replace("\r", "\n")

    @contextlib.contextmanager
    def _without_echo(*, keep_keys: bool) -> Iterator[None]:
        yield  # The console echoes only while a line is being read.

else:
    import select
    import termios

    def take_typed() -> str:
        """Return the keys typed so far, without waiting, even those of a line that has no end yet."""
        data = b""
        with _flags(off=termios.ICANON), contextlib.suppress(OSError):
            while select.select([sys.stdin], [], [], 0)[0] and (more := os.read(sys.stdin.fileno(), 65536)):
                data += more
        return data.decode(sys.stdin.encoding, "replace")

    async def read() -> str:
        """Wait for a line, or a part of one. Return an empty string at the end of the input."""
        loop = asyncio.get_running_loop()
        ready = asyncio.Event()
        loop.add_reader(sys.stdin, ready.set)
        try:
            await ready.wait()
            return os.read(sys.stdin.fileno(), 65536).decode(sys.stdin.encoding, "replace")
        except OSError:
            return ""
        finally:
            loop.remove_reader(sys.stdin)

    @contextlib.contextmanager
    def _without_echo(*, keep_keys: bool) -> Iterator[None]:
        in_front = False
        with contextlib.suppress(OSError):
            # A background job that set the terminal would be stopped.
            in_front = os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
        # The terminal itself cuts a long line short, and drops all keys at Ctrl-C.
        off = termios.ECHO | termios.ICANON if keep_keys else termios.ECHO
        on = termios.NOFLSH if keep_keys else 0
        with _flags(off=off, on=on) if in_front else contextlib.nullcontext():
            yield

    @contextlib.contextmanager
    def _flags(*, off: int, on: int = 0) -> Iterator[None]:
        before = None
        with contextlib.suppress(termios.error):
            before = termios.tcgetattr(sys.stdin)
            mode = termios.tcgetattr(sys.stdin)
            mode[3] = mode[3] & ~off | on
            termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
        try:
            yield
        finally:
            if before:
                with contextlib.suppress(termios.error):
                    termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def muted(*, keep_keys: bool) -> contextlib.AbstractContextManager[None]:
    """Turn off the echo, which would tear the rows being redrawn. With `keep_keys`, Ctrl-C drops none."""
    return _without_echo(keep_keys=keep_keys) if streams.on_screen() else contextlib.nullcontext()
