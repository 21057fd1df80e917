"""An inline edit's reply: wrapped code comes out exactly, and any other is read in linear time."""

import contextlib
from random import Random

from growth import assert_linear, soup

from tenon.core.errors import TenonError
from tenon.inline_edit.comments import without_instruction
from tenon.inline_edit.fitting import fit
from tenon.inline_edit.reply import new_text_in
from tenon.inline_edit.target import Target

CODE = ["a", "x = 1", "f(", ")", ":", "{", "}", "'", '"""', "`", "# ", "中", " ", "    ", "\t", "\n", "\n"]
TALK = ["Here is the ", "code", "Sure! ", "This adds two to it.\n", "Sorry, I ", "# tenon: ", "*/"]
WRAPPING = ["```", "```\n", "\n```\n", "\n````python\n", "~~~", "<selection>", "</selection>"]
PIECES = CODE + TALK + WRAPPING
LANGUAGES = ["python", "javascript", "lua", "markdown", "plaintext"]
WRAPPERS = [
    "{}",
    "```\n{}\n```",
    "Here you go:\n````python\n{}\n````\nThis is new.",
    "<selection>{}</selection>",
]


def check(random: Random) -> str:
    if random.random() < 0.05:
        return linear(random)
    return random.choice([wrapped_code, any_reply])(random)


def rewritten(target: Target, language: str, reply: str, *, is_whole: bool = True) -> str:
    excerpt = target.excerpt(language)
    text, _ = new_text_in(reply, excerpt, is_whole=is_whole)
    return target.replaced(fit(without_instruction(text, "a"), excerpt))


def some_target(random: Random) -> Target:
    base = soup(random, random.sample(PIECES, 8), 20)
    start = random.randint(0, len(base))
    return Target.of(base, start, random.randint(start, len(base)))


def wrapped_code(random: Random) -> str:
    margin = random.choice(["    ", "  ", "\t"])
    end = random.choice(["\n", "\r\n"])
    lines = [f"{margin}new_{number} = f({random.randint(0, 9)})" for number in range(random.randint(1, 5))]
    before = f"def f(x):{end}"
    selected = f"{margin}return x"
    after = f"{end}last = 0{end}"
    written = [line.strip() for line in lines] if random.random() < 0.3 else lines
    reply = random.choice(WRAPPERS).format("\n".join(written))
    target = Target.of(before + selected + after, len(before), len(before + selected))
    assert rewritten(target, "python", reply) == before + end.join(lines) + after, reply
    return "exact"


def any_reply(random: Random) -> str:
    target = some_target(random)
    language = random.choice(LANGUAGES)
    reply = soup(random, random.sample(PIECES, 8), 15)
    try:
        result = rewritten(target, language, reply, is_whole=random.random() < 0.7)
    except TenonError:
        return "refused"
    except Exception as error:
        error.add_note(repr((target, language, reply)))
        raise
    assert result.startswith(target.base[: target.start]), (target, reply)
    assert result.endswith(target.base[target.end :]), (target, reply)
    return "fitted"


def linear(random: Random) -> str:
    target = some_target(random)
    language = random.choice(LANGUAGES)
    start = soup(random, PIECES, 3)
    unit = soup(random, PIECES, random.choice([1, 2, 4]))
    end = soup(random, PIECES, 2)

    def run(n: int) -> None:
        with contextlib.suppress(TenonError):
            rewritten(target, language, start + unit * n + end)

    return assert_linear(run, (target, language, start, unit, end))
