"""Keys that are typed while nothing is being asked."""

import contextlib
import os
import sys
from collections.abc import Iterator

from tenon_cli import streams

if sys.platform == "win32":
    import msvcrt

    def discard_typed() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

    @contextlib.contextmanager
    def _without_echo() -> Iterator[None]:
        yield  # The console echoes only while a line is being read.

else:
    import termios

    def discard_typed() -> None:
        with contextlib.suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    @contextlib.contextmanager
    def _without_echo() -> Iterator[None]:
        before = None
        with contextlib.suppress(termios.error, OSError):
            # A background job that set the terminal would be stopped.
            if os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp():
                before, mode = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
                mode[3] &= ~termios.ECHO
                termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
        try:
            yield
        finally:
            if before:
                with contextlib.suppress(termios.error):
                    termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def muted() -> contextlib.AbstractContextManager[None]:
    """Echoed keys would tear the rows that are being redrawn."""
    return _without_echo() if streams.on_screen() else contextlib.nullcontext()
