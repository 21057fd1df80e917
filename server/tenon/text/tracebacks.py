"""Recognises errors and tracebacks in a command's output."""

import re
from collections.abc import Iterator

ERROR_SIGN = re.compile(
    r"^E  |^not ok|(?:Error|Exception)\b|[✗✘×✖]|(?<![a-z])(?<!\b0 )"
    r"(?:[Ee]rror|ERROR|ERR!|[Ff]ail(?:ed|ure)?|FAIL|[Ff]atal|FATAL|panic(?:ked)?|Traceback)(?![a-z_])",
    re.MULTILINE,
)
_PASSED = re.compile(r"\b(?:PASS(?:ED)?|SKIPPED)\b|^\s*(?:ok\b|[✓✔√])|\.\.\. ok$")

_LINE = r"(?:.*+\n)"
_PYTHON_STACK = rf"(?=.*Traceback \(most recent call last\):){_LINE}(?:[ \t]{_LINE})++{_LINE}?"
_PYTHON = rf"{_PYTHON_STACK}(?:\n(?:During handling|The above exception){_LINE}\n{_PYTHON_STACK})*+"
_PYTEST_HEADING = r"_++ (?!_ ).+ _+\n"
_PYTEST = rf"{_PYTEST_HEADING}(?:(?!{_PYTEST_HEADING}|===|-+ Captured ){_LINE}){{1,1000}}+"
_GO = rf"(?:panic|fatal error): {_LINE}{{1,6}}?(?:\n?goroutine \d{_LINE}(?:{_LINE}\t{_LINE})++)++"
_RUST_END = rf"note: run with {_LINE}|stack backtrace:\n(?: ++(?:\d+:|at ){_LINE})++"
_RUST = rf"thread '(?=.* panicked at )(?:{_LINE}{{1,12}}?(?:{_RUST_END})|{_LINE}{{2}})"
# Node shows the line that threw above the message, and a message may have several lines.
_MESSAGE = rf"(?:{_LINE}{{2}} *+\^++\n\n)?(?:(?=.*(?:Error|Exception)){_LINE}{{1,20}}?|{_LINE})"
_FRAME = rf"[ \t]++at {_LINE}"
_CAUSE = rf"(?:Caused by: |[ \t]++(?:\.\.\. |Suppressed: |Caused by: |\[cause\])){_LINE}"
_NODE_OR_JAVA = rf"{_MESSAGE}{_FRAME}(?:{_FRAME}|{_CAUSE})*+"
_TRACEBACK = re.compile(rf"^(?:{_PYTHON}|{_PYTEST}|{_GO}|{_RUST}|{_NODE_OR_JAVA})", re.MULTILINE)

_PIECE = 50_000  # characters that are searched at a time, since no other thread runs during a search


def has_passed(line: str) -> bool:
    """Return whether the line reports a test that did not fail, whatever the test's name says."""
    return bool(_PASSED.search(line[-1000:]))


def tracebacks(output: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets at which each traceback starts and ends. The end is before its last newline."""
    output += "\n"
    start = 0
    while found := next_match(_TRACEBACK, output, start, len(output), overlap=5000):
        yield found.start(), found.end() - 1
        start = found.end()


def next_match(
    pattern: re.Pattern[str], output: str, start: int, end: int, overlap: int = 0
) -> re.Match[str] | None:
    """Search a piece at a time. `overlap` is how much of a match it may take to recognise one."""
    while start < end:
        stop = output.find("\n", start + _PIECE, end) + 1 or end
        found = pattern.search(output, start, min(stop + overlap, end))
        if found and found.start() < stop:
            return pattern.match(output, found.start(), end)
        start = stop
    return None
