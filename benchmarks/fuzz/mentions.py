"""Mentions: any text is read in linear time, and a name that was typed is among the readings."""

from random import Random

from growth import assert_linear, soup

from tenon.context.mentions import MentionCandidate, find_mentions

NAME = ["a", "src/", "b.py", "文档", "é", "-", "_", "1", ".x", "(c)d", "😀"]
PIECES = [*NAME, *"@@@@ \n\"“”`'.,;:#L)(!?*/\\，。\0\ud800٣²", "http://", "https://a", ":12", "-L3", "9" * 12]


def check(random: Random) -> str:
    if random.random() < 0.001:
        start, unit, end = parts = [soup(random, PIECES, most) for most in (2, 5, 2)]
        return assert_linear(lambda n: find_mentions(start + unit * n + end), parts, repeats=3000)
    text = soup(random, PIECES, 20)
    for mention in find_mentions(text):
        assert f"@{mention.url}" in text, text
        for reading in mention.candidates:
            # A backslash may escape a space in a name.
            assert reading.name and (reading.name in text or reading.name in text.replace("\\ ", " ")), text

    name, first, last = (
        random.choice(NAME) + soup(random, NAME, 5),
        random.randint(1, 9),
        random.randint(9, 999),
    )
    spelling, reading = random.choice(
        [
            (name, MentionCandidate(name)),
            (f'"{name} 2"', MentionCandidate(f"{name} 2")),
            (f"{name}:{first}-{last}", MentionCandidate(name, (first, last))),
            (f"{name}#L{first}", MentionCandidate(name, (first, first))),
        ]
    )
    before, after = (
        random.choice(["", "see ", "(", "请看"]),
        random.choice(["", ".", ").", "'s", "，然后", "?!"]),
    )
    text = f"{before}@{spelling}{after} {text}"
    assert reading in find_mentions(text)[0].candidates, text
    return "found"
