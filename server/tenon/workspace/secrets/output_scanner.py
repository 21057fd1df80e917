"""Finds the lines of secret files in a command's output, since git prints values that no file holds now."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from tenon.text.secrets.values import SecretValues, in_secret_file, in_settings

_LONGEST = 256 * 1024  # characters of one file's lines
_DIFF_HEADER = re.compile(r'\ndiff --(?:git .* "?[a-z]/|git \S+ |cc )([^\n"]+)"?\n')
_HUNK_LINES = re.compile(r"(?:[-+ \\@].*\n|\n(?=[-+ ]))*")
_HUNK_LINE = re.compile(r"^[-+ ]+(.*)", re.MULTILINE)
_FILE_AT_A_REVISION = re.compile(r""":(?:\./)?([^\s:'"|;&)]+)""")


def printed_secrets(
    command: str, output: str, is_secret: Callable[[str], bool], is_settings: Callable[[str], bool]
) -> Iterator[SecretValues]:
    """Yield the secrets in the diffs of secret and settings files, and in `git show REVISION:FILE`."""
    for name, lines in (*_diffs(f"\n{output}\n"), *_shown_files(command, output)):
        if is_secret(name):
            yield in_secret_file(PurePosixPath(name).name, lines())
        elif is_settings(name):
            yield in_settings(lines())


def _diffs(output: str) -> Iterator[tuple[str, Callable[[], str]]]:
    for header in _DIFF_HEADER.finditer(output):

        def lines(start: int = header.end() - 1) -> str:
            section = output[start : start + _LONGEST].partition("\ndiff --")[0] + "\n"
            hunks = _HUNK_LINES.match(section, section.find("\n@@") + 1)
            return "\n".join(_HUNK_LINE.findall(hunks[0])) if hunks else ""

        yield header[1], lines


def _shown_files(command: str, output: str) -> Iterator[tuple[str, Callable[[], str]]]:
    if "git" in command:
        for name in _FILE_AT_A_REVISION.findall(command):
            yield name, lambda: output[:_LONGEST]
