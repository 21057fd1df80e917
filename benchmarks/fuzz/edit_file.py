"""`edit_file`: an exact string gives exact bytes, and any other at worst a `ToolError`, in linear time."""

import contextlib
from random import Random

from growth import assert_linear, soup
from search_replace import ENDS, STAND_INS, WORDS, sloppy, some_file

from tenon.core.errors import ToolError
from tenon.text.line_ends import with_line_end
from tenon.text.search_replace import replace_string


def check(random: Random) -> str:
    if random.random() < 0.02:
        return linear(random)
    return random.choice([exact_string, any_string])(random)


def exact_string(random: Random) -> str:
    words = random.sample(WORDS, random.randint(2, 8))
    end = random.choice(ENDS)
    plain = some_file(random, words, ["\n"]) + "\n"
    start = random.randrange(len(plain))
    old = plain[start : start + random.randint(1, 20)]
    new = soup(random, [*words, "\n"], 5)
    everywhere = random.random() < 0.3
    is_ambiguous = plain.find(old) != plain.rfind(old) and not everywhere
    case = (plain, end, old, new, everywhere)
    try:
        result = replace_string(with_line_end(plain, end), old, new, everywhere=everywhere)
    except ToolError as error:
        assert is_ambiguous or old == new or "is a placeholder" in str(error), case
        return "refused"
    assert not is_ambiguous, case
    assert result.text == with_line_end(plain.replace(old, new), end), case
    assert result.count == plain.count(old), case
    return "exact"


def any_string(random: Random) -> str:
    pieces = random.sample(WORDS, 5) + random.sample(STAND_INS, 2)
    text = some_file(random, pieces, ENDS)
    old = sloppy(random, text[random.randint(0, 9) :][: random.randint(1, 20)]) or "a"
    new = old[: random.randint(0, 9)] + soup(random, pieces + ENDS, 4)
    try:
        result = replace_string(f"<\r\n{text}>\n>", old, new).text
    except ToolError:
        return "refused"
    assert result.startswith("<") and result.endswith(">"), (text, old, new)
    return "applied"


def linear(random: Random) -> str:
    pieces = random.sample(WORDS + STAND_INS, 4) + random.sample(ENDS, 1)
    unit = soup(random, pieces, 3) or "a"
    last = soup(random, pieces, 2)
    new = soup(random, pieces, 3)
    shape = random.choice(["long old", "long new", "other quotes", "everywhere"])

    def run(n: int) -> None:
        text = f"{unit * n}’{last}\r\n"
        with contextlib.suppress(ToolError):
            if shape == "long old":
                replace_string(text, unit * (n // 2) + last, new)
            elif shape == "long new":
                replace_string(text, "’", new * n)
            elif shape == "other quotes":
                replace_string(text, f"{unit * n}'", new * n)
            else:
                replace_string(text, unit, f"{new}\n", everywhere=True)

    return assert_linear(run, (shape, unit, last, new), repeats=2000)
