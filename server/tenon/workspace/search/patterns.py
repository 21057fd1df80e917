"""The patterns for names that the model gives: gitignore-style globs, with `{a,b}`."""

import re
from collections.abc import Iterator
from itertools import islice

from pathspec import GitIgnoreSpec

from tenon.core.errors import ToolError

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_CHOICES = 200


class NamePattern:
    def __init__(self, pattern: str, folder_prefix: str) -> None:
        self._excludes = pattern.startswith("!")
        self._prefix = folder_prefix
        self._globs = list(islice(_expand(pattern.removeprefix("!").removeprefix("./")), _MOST_CHOICES + 1))
        if len(self._globs) > _MOST_CHOICES:
            raise ToolError(
                f"The pattern has over {_MOST_CHOICES} alternatives.", advice="Use a simpler one."
            )
        # Web frameworks name folders `[id]`, so brackets count both as themselves and as a set of letters.
        self._globs += [re.sub(r"(?<!\\)([\[\]])", r"\\\1", glob) for glob in self._globs if "[" in glob]
        try:
            self._rules = GitIgnoreSpec.from_lines(re.sub("^#", r"\\#", glob) for glob in self._globs)
        except (ValueError, re.error):
            raise ToolError(
                f"{pattern!r} is not a valid glob.", advice="Use one like *.py or src/**/test_*."
            ) from None
        self._has_folders = any("/" in glob.removeprefix("**/").rstrip("/") for glob in self._globs)

    def matches(self, name: str) -> bool:
        """Tell whether a name relative to the folder matches. Models start a pattern there or at the root."""
        found = self._rules.match_file(name) or (
            self._has_folders and self._rules.match_file(self._prefix + name)
        )
        return found != self._excludes

    def ripgrep_options(self) -> list[str]:
        """Return options that skip files that cannot match. Unlike --glob, a type keeps the ignore rules."""
        endings = [glob.rpartition("/")[2] for glob in self._globs]
        if self._excludes or not all(re.fullmatch(r"[\w-]*\*[\w-]*\.[\w.]+", ending) for ending in endings):
            return []
        return [*(f"--type-add=wanted:{ending}" for ending in endings), "--type=wanted"]


def _expand(glob: str) -> Iterator[str]:
    choice = _CHOICE.search(glob)
    if choice:
        for option in choice[1].split(","):
            yield from _expand(glob[: choice.start()] + option.strip() + glob[choice.end() :])
    else:
        yield glob
