"""Finds `@file`, `@"file with spaces"`, `@folder/` and `@https://…` in what the user typed."""

import os
import re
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
_MOST_READINGS = 60


@dataclass(frozen=True)
class MentionCandidate:
    name: str
    lines: tuple[int, int] | None = None


@dataclass(frozen=True)
class Mention:
    url: str = ""
    readings: tuple[MentionCandidate, ...] = ()  # what it may name, the longest first: only the disk can tell
    certain: bool = False  # it cannot be anything but a path, so a miss is worth a warning


def find_mentions(text: str) -> list[Mention]:
    return list(dict.fromkeys(map(_mention, _MENTION.finditer(text))))


def looks_like_a_path(name: str, root: Path) -> bool:
    """Unlike `@types/node`, `@app.route` or `@someone`."""
    if name.startswith(("./", "../", "~/")) or name.endswith("/") or _FILE_NAME.fullmatch(name):
        return True
    first, slash, _ = name.partition("/")
    return bool(first and slash) and first != "types" and os.path.isdir(root / first)


def _mention(found: re.Match[str]) -> Mention:
    if url := found["url"]:
        kept = url.rstrip(_PUNCTUATION)
        return Mention(
            url=kept + ")" if kept.count("(") > kept.count(")") and url[len(kept) :][:1] == ")" else kept
        )
    if quoted := found["quoted"]:
        return Mention(readings=(MentionCandidate(quoted),), certain=True)
    word = found["bare"].replace("\\ ", " ")
    readings = [MentionCandidate(word)]
    for end in range(len(word) - 1, 0, -1):
        rest = word[end:]
        if lines := _LINES.match(rest):
            readings.append(MentionCandidate(word[:end], (int(lines[1]), int(lines[2] or lines[1]))))
        elif not rest.strip(_PUNCTUATION) or rest[0] in ",;:'" or _ends_a_name(word[end - 1], rest[0]):
            readings.append(MentionCandidate(word[:end]))
    return Mention(readings=tuple(one for one in readings if one.name.strip("."))[:_MOST_READINGS])


def _ends_a_name(last: str, following: str) -> bool:
    return not following.isascii() and (last.isascii() or not following.isalnum())
