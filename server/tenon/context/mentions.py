"""Finds `@file`, `@"file with spaces"`, `@folder/` and `@https://…` in what the user typed."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# me@example.com has a letter before its @. Chinese has no spaces, so its letters do not count.
_MENTION = re.compile(
    r"""(?<![A-Za-z0-9_.+@/\\-])@(?:
        ["“](?P<quoted>[^"”\n]{1,1000})["”]
      | (?P<url>https?://[^\s<>"`，。；！？、）]{1,4000})
      | (?P<bare>(?:\\[ ]|[^\s@"`]|(?<=/)@){1,1000})
    )""",
    re.VERBOSE,
)
_LINES = re.compile(r"[:#]L?(\d{1,9})(?:-L?(\d{1,9}))?")
_PUNCTUATION = ".,;:!?')]}>*"
_FILE_NAME = re.compile(
    r".+\.(?:py|pyi|ipynb|[cm]?[jt]sx?|vue|svelte|rs|go|java|kt|swift|rb|php|lua|c|h|cc|cpp|hpp|cs|sh|sql"
    r"|html|s?css|json|ya?ml|toml|xml|ini|cfg|csv|md|rst|txt|pdf|docx|xlsx|png|jpe?g|gif|webp|svg)",
    re.IGNORECASE,
)
_MOST_CANDIDATES = 60


@dataclass(frozen=True)
class MentionCandidate:
    name: str
    lines: tuple[int, int] | None = None


@dataclass(frozen=True)
class Mention:
    url: str = ""
    # What it may name, the longest first. Only the disk can tell which is meant.
    candidates: tuple[MentionCandidate, ...] = ()
    certain: bool = False  # it cannot be anything but a path, so a miss is worth a warning


def find_mentions(text: str) -> list[Mention]:
    return list(dict.fromkeys(map(_mention, _MENTION.finditer(text))))


def looks_like_a_path(name: str, root: Path) -> bool:
    """Tell a name that is meant as a path from the likes of `@types/node`, `@app.route` or `@someone`."""
    if name.startswith(("./", "../", "~/")) or name.endswith("/") or _FILE_NAME.fullmatch(name):
        return True
    first, slash, _ = name.partition("/")
    return bool(first and slash) and first != "types" and os.path.isdir(root / first)


def _mention(match: re.Match[str]) -> Mention:
    if match["url"]:
        return Mention(url=_without_punctuation(match["url"]))
    if match["quoted"]:
        return Mention(candidates=(MentionCandidate(match["quoted"]),), certain=True)
    word = match["bare"].replace("\\ ", " ")
    candidates = [candidate for candidate in _candidates(word) if candidate.name.strip(".")]
    return Mention(candidates=tuple(candidates[:_MOST_CANDIDATES]))


def _without_punctuation(url: str) -> str:
    """Strip the sentence's punctuation from a URL, but keep a bracket that closes one of its own."""
    stripped = url.rstrip(_PUNCTUATION)
    has_open_bracket = stripped.count("(") > stripped.count(")")
    if has_open_bracket and url.startswith(")", len(stripped)):
        return stripped + ")"
    return stripped


def _candidates(word: str) -> Iterator[MentionCandidate]:
    """Yield the word, and each start of it after which a name could end."""
    yield MentionCandidate(word)
    for end in range(len(word) - 1, 0, -1):
        name = word[:end]
        rest = word[end:]
        lines = _LINES.match(rest)
        if lines:
            first_line = int(lines[1])
            last_line = int(lines[2] or lines[1])
            yield MentionCandidate(name, (first_line, last_line))
        elif not rest.strip(_PUNCTUATION) or rest[0] in ",;:'" or _ends_a_name(name[-1], rest[0]):
            yield MentionCandidate(name)


def _ends_a_name(last: str, following: str) -> bool:
    """Tell whether text without spaces, such as Chinese, may begin between these two characters."""
    return not following.isascii() and (last.isascii() or not following.isalnum())
