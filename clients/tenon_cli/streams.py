"""The standard streams, which may be terminals, files, or pipes that close early."""

import errno
import io
import os
import sys
from typing import TextIO

from tenon.text.display import printable

# A closed pipe, a closed terminal, and a closed pipe on Windows.
_READER_GONE = (errno.EPIPE, errno.EIO, errno.EINVAL)


def set_up() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def on_screen() -> bool:
    """Return whether standard output is a terminal that can redraw."""
    return sys.stdout.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def input_is_waiting() -> bool:
    """Return whether a pipe or a file on standard input has bytes to give, without reading them."""
    try:
        if sys.stdin.isatty():
            return False
        if sys.platform == "win32":
            return os.fstat(sys.stdin.fileno()).st_size > 0
        import fcntl
        import termios

        return any(fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4)))
    except OSError:
        return False


def say(text: str) -> None:
    write(sys.stdout, printable(text) + "\n")


def complain(text: str) -> None:
    write(sys.stderr, printable(text) + "\n")


def write(stream: TextIO, data: str | bytes) -> bool:
    """Write the data unchanged. Return False on finding the reader gone; later writes then go nowhere."""
    try:
        if isinstance(data, bytes):
            stream.buffer.write(data)
        else:
            stream.write(data)
        stream.flush()
    except OSError as error:
        if error.errno not in _READER_GONE:
            raise
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        return False
    return True


def confirm(question: str) -> bool:
    """Ask for a yes or a no. Without a terminal, the command itself was the yes."""
    if not is_interactive():
        return True
    try:
        return input(f"{question} [y/N] ").lower() in ("y", "yes")
    except EOFError:
        return False
