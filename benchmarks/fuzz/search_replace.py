"""SEARCH/REPLACE: exact blocks give exact bytes, any other diff at worst a `ToolError`, in linear time."""

import contextlib
import re
from random import Random

from growth import assert_linear, soup

from tenon.core.errors import ToolError
from tenon.text.encoding import decode
from tenon.text.line_ends import split_lines
from tenon.text.search_replace import apply_diff

WORDS = ["a", "b", "foo", "x = 1", "f(", ")", ":", "{", "}", "中", "'", "’", "-", "—", "\xa0", "\f", "\u2028"]
WORDS += [" ", "  ", "    ", "\t", "\\1", "$", "."]
MARKERS = ["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "--- SEARCH", "===", "+++ REPLACE", "<<<<<<< ours"]
STAND_INS = ["# ... rest unchanged", "...", "// ", "/*", "1 | ", "2 | a", "|", "```", "(", "the ", "is ", '"']
ENDS = ["\n", "\r\n", "\r"]


def check(random: Random) -> str:
    if random.random() < 0.01:
        return linear(random)
    return random.choice([exact_blocks, any_diff])(random)


def block(search: list[str], replace: list[str]) -> str:
    return "\n".join([MARKERS[0], *search, MARKERS[1], *replace, MARKERS[2], ""])


def some_lines(random: Random, pieces: list[str], most: int) -> list[str]:
    return [soup(random, pieces, 3) for _ in range(random.randint(0, most))]


def some_file(random: Random, pieces: list[str], ends: list[str]) -> str:
    text = "".join(line + random.choice(ends) for line in some_lines(random, pieces, 10))
    return text + (soup(random, pieces, 3) if random.random() < 0.4 else "")


def contents(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in split_lines(text)]


def exact_blocks(random: Random) -> str:
    """One or two spans, each found once in the file and with a line between them."""
    words, ends = random.sample(WORDS, random.randint(2, 8)), random.sample(ENDS, random.choice([1, 1, 2, 3]))
    text = some_file(random, words, ends)
    lines, old = split_lines(text), contents(text)
    if len(old) < 3:
        return "no case"
    cuts = sorted(random.sample(range(len(old) + 1), random.choice([2, 4])))
    new, blocks = list(old), []
    for start, stop in reversed(list(zip(cuts[::2], cuts[1::2], strict=True))):
        search = old[start:stop]
        if (
            not "".join(search).strip(" \t")
            or sum(old[at:][: stop - start] == search for at in range(11)) > 1
        ):
            return "no case"
        new[start:stop] = replace = some_lines(random, words, 2) + search[: random.randint(0, 2)]
        blocks.append((search, replace))
    random.shuffle(blocks)
    diff = "".join(block(*halves) for halves in blocks).replace("\n", random.choice(ENDS[:2]))
    bom = random.choice(["", "\ufeff"])
    decoded, codec = decode((bom + text).encode())
    try:
        result = codec.encode(apply_diff(decoded, diff).text).decode()
    except ToolError as error:
        if "is a placeholder" in str(error):
            return "placeholder"
        raise AssertionError((text, diff, str(error))) from None

    case, ended = (text, diff, result), text.endswith(("\n", "\r"))
    if len(ends) == 1:
        assert result == bom + ends[0].join(new + [""] * ended), case
    else:
        assert re.split("\r\n|\r|\n", result.removeprefix(bom)) == (new + [""] * ended or [""]), case
        above, below = "".join(lines[: cuts[0]]).rstrip("\r\n"), "".join(lines[cuts[-1] :])
        assert result.startswith(bom + above) and result.endswith(below), case
    return "exact"


def any_diff(random: Random) -> str:
    pieces = random.sample(WORDS, 5) + random.sample(MARKERS + STAND_INS, random.randint(0, 5))
    end = random.choice(ENDS)
    text = some_file(random, pieces, [end])
    guarded = f"first{end}{text}{end}last" if random.random() < 0.5 else text
    diff = ""
    for _ in range(random.randint(1, 3)):
        quoted = contents(text)[random.randint(0, 6) :][: random.randint(0, 4)]
        search = [sloppy(random, line) for line in quoted] + [""] * (random.random() < 0.1)
        diff += block(search, search[: random.randint(0, 2)] + some_lines(random, pieces, 3))
    diff = diff.split("\n")
    if random.random() < 0.3:
        at = random.randrange(len(diff))
        diff[at : at + random.randint(0, 1)] = random.sample([*MARKERS, ""], random.randint(0, 2))
    diff, everywhere = "\n".join(diff), random.random() < 0.2
    try:
        result = apply_diff(guarded, diff, everywhere=everywhere).text
    except ToolError:
        return "refused"
    except Exception as error:
        error.add_note(repr((guarded, diff, everywhere)))
        raise
    case = (guarded, diff, everywhere, result)
    assert end not in guarded or set(re.findall("\r\n|\r|\n", result)) <= {end}, case
    if guarded != text and not everywhere:
        assert result.startswith(f"first{end}") and result.endswith(f"{end}last"), case
    return "applied"


def sloppy(random: Random, line: str) -> str:
    variants = [line.strip(), "  " + line, line + " ", line[1:], line[:-1], line.replace("’", "'")]
    return random.choice([line] * 8 + variants)


def linear(random: Random) -> str:
    pieces = (
        random.sample(WORDS + STAND_INS, 4) + ["\n"] * 2 + [f"\n{one}\n" for one in random.sample(MARKERS, 2)]
    )
    unit = soup(random, pieces, 4)
    # The file, SEARCH, REPLACE and what follows the block: each a start, a part that repeats, and an end.
    parts = [
        (
            soup(random, pieces, 2),
            random.choice(["", unit, unit, soup(random, pieces, 3)]),
            soup(random, pieces, 1),
        )
        for _ in range(4)
    ]
    shape = random.choice(["any", "any", "found", "found", "many blocks"])
    everywhere = random.random() < 0.2

    def run(n: int) -> None:
        text, search, replace, rest = (start + middle * n + end for start, middle, end in parts)
        if shape == "many blocks":
            names = [f"{unit} name{number}" for number in range(n // 10)]
            text, diff = "\n\n".join(names), "".join(block([name], [name + "s"]) for name in names)
        elif shape == "found":
            diff, text = block([search, "here"], [replace]), f"{text}\n{search}\nhere\n"
        else:
            diff = block([search], [replace]) + rest
        with contextlib.suppress(ToolError):
            apply_diff(text, diff, everywhere=everywhere)

    return assert_linear(run, (shape, everywhere, unit, parts), repeats=2000)
