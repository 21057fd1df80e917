"""The XML tool format: chunks do not matter, a rendered call comes back, and time is linear."""

import re
from collections.abc import Iterable
from random import Random
from typing import Any

from growth import assert_linear, soup

from tenon.core.events import TextDelta, ThinkingDelta
from tenon.core.messages import ToolSpec
from tenon.models.xml.format import ParsedCall, XmlParser, render_call

TOOLS = [ToolSpec("read_file", ""), ToolSpec("write_to_file", "")]
NAMES = ["read_file", "write_to_file", "path", "content", "diff", "think", "thinking", "no_such", "b"]
TAGS = [f"<{slash}{name}>" for name in NAMES for slash in ("", "/")]
WORDS = [
    "a",
    "py",
    "中",
    " ",
    "  ",
    "\t",
    "\n",
    "\n",
    "\n",
    "\r\n",
    "\u2028",
    ">",
    "> ",
    "'",
    '"',
    "\\",
    "&lt;",
]
MARKS = ["`", "``", "```", "```\n", "~", "~~~", "<", "</", "<pa", "`" * 65, "<" + "n" * 63]
PARTS = [
    "<write_to_file>\n<content>",
    "</content>\n</write_to_file>",
    "<read_file><path>",
    "</path></read_file>",
]
PIECES = TAGS + WORDS + MARKS + PARTS * 2
# Raw text cannot hold every arrangement of the tags that enclose it.
CONTENT = [piece for piece in TAGS + WORDS + MARKS if "write_to_file" not in piece]


def check(random: Random) -> str:
    if random.random() < 0.002:
        return linear(random)
    return random.choice([any_chunks, round_trip])(random)


def parse(chunks: Iterable[str]) -> tuple[Any, ...]:
    parser = XmlParser(TOOLS)
    events = [event for chunk in chunks for event in parser.feed(chunk)] + parser.finish()
    assert parser.open_call is None
    said, thought = (
        "".join(e.text for e in events if isinstance(e, kind)) for kind in (TextDelta, ThinkingDelta)
    )
    return said, thought, parser.calls


def chunked(random: Random, text: str) -> list[str]:
    cuts = sorted(random.choices(range(len(text) + 1), k=random.randint(1, len(text) // 2 + 1)))
    return [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]


def any_chunks(random: Random) -> str:
    reply = soup(random, random.sample(PIECES, random.randint(3, len(PIECES))), 30)
    said, _, calls = whole = parse([reply])
    assert parse(chunked(random, reply)) == whole, reply
    assert all(value in reply for call in calls for value in call.arguments.values()), reply
    assert calls or re.search("think(ing)?>", reply) or said == reply, reply
    return "with calls" if calls else "prose"


def round_trip(random: Random) -> str:
    calls = []
    for _ in range(random.randint(1, 3)):
        arguments = [("path", soup(random, WORDS, 4).strip()), ("content", soup(random, CONTENT, 12))]
        random.shuffle(arguments)
        writes = random.random() < 0.7
        calls.append(
            ParsedCall("write_to_file", dict(arguments))
            if writes
            else ParsedCall("read_file", {"path": dict(arguments)["path"]})
        )
    reply = "".join(f"{soup(random, WORDS, 4)}\n{render_call(one.name, one.arguments)}\n" for one in calls)
    assert parse(chunked(random, reply))[2] == calls, reply
    return "round trip"


def linear(random: Random) -> str:
    start, first, middle, second, end = parts = [soup(random, PIECES, most) for most in (3, 4, 2, 2, 2)]

    def run(n: int) -> None:
        reply = start + first * n + middle + second * n + end
        parse(reply[at : at + 50] for at in range(0, len(reply), 50))

    return assert_linear(run, parts, repeats=500)
