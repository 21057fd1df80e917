"""The files that a command line names. It may turn one that no checkpoint holds into a new file."""

import contextlib
import glob
import itertools
import os
import shlex
from pathlib import Path

_LONGEST_LINE = 20_000  # characters
_MOST_MATCHES = 1000  # of one word


def files_named(line: str, root: Path) -> list[Path]:
    """Those that exist. It blocks."""
    words, lexer = list[str](), shlex.shlex(line[:_LONGEST_LINE], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    with contextlib.suppress(ValueError):  # an unclosed quote
        words += lexer
    folders, found = [root], dict[Path, None]()
    for before, word in itertools.pairwise(["", *words]):
        word = os.path.expanduser(word)
        if before == "cd":
            folders.append(folders[-1] / word)
        matches = itertools.islice(glob.iglob(word, root_dir=folders[-1]), _MOST_MATCHES)
        found |= dict.fromkeys(Path(os.path.normpath(folders[-1] / name)) for name in (word, *matches))
    return list(filter(os.path.isfile, found))
