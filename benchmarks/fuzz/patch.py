"""Patches: an exact one gives exact bytes, and any other at worst a `ToolError`, in linear time."""

import contextlib
import shlex
from random import Random

from growth import assert_linear, soup
from search_replace import ENDS, STAND_INS, WORDS, contents, some_file, some_lines

from tenon.core.errors import ToolError
from tenon.core.messages import ToolCall
from tenon.text.line_ends import split_lines
from tenon.text.patch import BEGIN, END, UpdateFile, parse_patch, patch_paths
from tenon.text.patch_application import apply_chunks
from tenon.tools.shell_patch import as_patch_call

HEADERS = ["*** Update File: a", "*** Add File: b", "*** Delete File: c", "*** Move to: d", "*** Add File:"]
MARKERS = [*HEADERS, BEGIN, END, "*** End of File", "@@", "@@ ", "@@ a", "", " ", "+", "-"]
SHELL = ["apply_patch ", "cd a && ", "cat ", "<<", "EOF", "\nEOF", "'", '"', "\\", "$(", "|", "bash -lc "]


def check(random: Random) -> str:
    if random.random() < 0.01:
        return linear(random)
    return random.choice([exact_patch, any_patch, through_the_shell])(random)


def wrapped(rows: list[str]) -> str:
    return "\n".join([BEGIN, *rows, END])


def applied(text: str, patch: str) -> str:
    for section in parse_patch(patch):
        if isinstance(section, UpdateFile):
            text = apply_chunks(text, section.chunks, section.path, [])
    return text


def exact_patch(random: Random) -> str:
    """Quote every line of a file, in chunks of any size, and remove and add some."""
    words = random.sample(WORDS + MARKERS, random.randint(2, 8))
    ends = random.sample(ENDS, random.choice([1, 1, 2, 3]))
    text = some_file(random, words, ends)
    if not text:
        return "no case"
    rows = [HEADERS[0]]
    expected = []
    kept = []
    for line, content in zip(split_lines(text), contents(text), strict=True):
        if random.random() < 0.3:
            rows.append("@@")
        if random.random() < 0.3:
            rows.append(f"-{content}")
        else:
            rows.append(f" {content}")
            expected.append(content)
            kept.append(line)
        added = some_lines(random, words, random.choice([0, 0, 2]))
        rows += [f"+{new_line}" for new_line in added]
        expected += added
    if rows[1].startswith(" "):
        rows.insert(1, "@@")
    patch = wrapped(rows).replace("\n", random.choice(ENDS[:2]))
    try:
        result = applied(text, patch)
    except ToolError as error:
        assert "is a placeholder" in str(error), (text, patch, str(error))
        return "placeholder"

    case = (text, patch, result)
    has_final_newline = text.endswith(("\n", "\r"))
    if len(ends) == 1 and ends[0] in text:
        assert result == ends[0].join([*expected, ""] if has_final_newline else expected), case
    elif has_final_newline:
        assert contents(result) == expected, case
        # Only a lone CR may gain a LF, so that it does not fuse with an empty line below it.
        remaining = iter(split_lines(result))
        assert "\r" in ends or all(line in remaining for line in kept), case
    return "exact"


def any_patch(random: Random) -> str:
    words = random.sample(WORDS + STAND_INS, 5)
    text = some_file(random, words, ENDS)
    rows = [HEADERS[0]]
    for line in [*contents(text), *some_lines(random, words, 2)]:
        if random.random() < 0.2:
            rows.append(soup(random, MARKERS, 2))
        if random.random() < 0.6:
            rows.append(random.choice([" ", " ", "-", "+", "@@ "]) + line)
    patch = wrapped(rows)
    patch_paths(patch[: random.randrange(len(patch))])
    try:
        sections = parse_patch(patch)
        applied(text, patch)
    except ToolError as error:
        assert error.advice, patch
        return "refused"
    named = {section.path for section in sections}
    named |= {section.new_path for section in sections if isinstance(section, UpdateFile)}
    assert named - {""} == set(patch_paths(patch)), patch
    return "applied"


def through_the_shell(random: Random) -> str:
    patch = wrapped([HEADERS[1], "+" + soup(random, SHELL + WORDS, 8).replace("\n", "")])
    command = random.choice([f"apply_patch <<'EOF'\n{patch}\nEOF", shlex.join(["apply_patch", patch])])
    command = random.choice([command, ["bash", "-lc", command], ["applypatch", patch]])
    caught = as_patch_call(ToolCall("1", "execute_command", {"command": command}))
    assert caught == ToolCall("1", "apply_patch", {"input": patch}), command
    return "caught"


def linear(random: Random) -> str:
    pieces = random.sample(WORDS + MARKERS + SHELL, 4) + ["\n"] * 2
    start = soup(random, pieces, 3)
    unit = soup(random, pieces, 4)
    shape = random.choice(["any", "many chunks", "shell"])
    program = random.choice(["", "apply_patch ", "apply_patch <<EOF\n"])

    def run(n: int) -> None:
        if shape == "shell":
            as_patch_call(ToolCall("1", "execute_command", {"command": program + start + unit * n + BEGIN}))
            return
        names = [f"name{number}" for number in range(n)]
        rows = [f"@@\n-{name}\n+{name}s" for name in names] if shape == "many chunks" else [start + unit * n]
        with contextlib.suppress(ToolError):
            applied("\n".join(names), wrapped([HEADERS[0], *rows]))

    return assert_linear(run, (shape, program, start, unit), repeats=2000)
