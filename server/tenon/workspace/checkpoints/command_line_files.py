"""What a command line says about the files that it uses."""

import contextlib
import glob
import itertools
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_LONGEST_LINE = 20_000  # characters
_MOST_MATCHES = 1000  # of one word
_OPERATORS = "();<>|&\n"
_OUTPUT_REDIRECTIONS = (">", ">>", "&>", ">|")
_LEADING_WORD = re.compile(r"\w+=.*|[{!]|do|then|else|if|sudo|env|time|xargs|npx|uvx|-.*", re.DOTALL)
_WRITES_LAST_OPERAND = {"cp", "ln", "install"}
_WRITES_OPERANDS = {"touch", "tee", "chmod", "mkdir", "truncate", "black", "isort", "rustfmt", "stylua"}
_WRITING_WORDS = {"--write", "--fix", "format", "fmt"}
# These put a new file in the old one's place, or remove it.
_REPLACES_OPERANDS = {"mv", "rm", "patch"}
_REPLACES_WITH_AN_OPTION = {"sed", "perl", "ruby", "clang-format"}
_IN_PLACE_OPTION = re.compile(r"-[Enprsz0]*i.*|--in-place.*")
_GIT_REPLACES = {"apply", "checkout", "mv", "restore", "rm"}
_GIT_WRITES = {
    *_GIT_REPLACES,
    *("add", "am", "branch", "cherry-pick", "commit", "merge", "pull"),
    *("rebase", "reset", "revert", "stash", "switch"),
}


@dataclass
class CommandLineFiles:
    existing: set[Path] = field(default_factory=set)  # every file that a word of the line names
    written: set[Path] = field(default_factory=set)  # the files that it says it writes, which need not exist
    written_twice: set[Path] = field(default_factory=set)  # by more than one command of the line
    replaced: set[Path] = field(default_factory=set)  # the written files that are not written in place
    replaces_others: bool = False  # as in `xargs sed -i`
    changes_git: bool = False


def files_named(line: str, root: Path) -> CommandLineFiles:
    """Read the line as a shell roughly would. This reads the disk, so call it in a thread."""
    named = CommandLineFiles()
    folder = root
    for words, outputs in _simple_commands(line):
        written_earlier = named.written
        named.written = set(_paths(outputs, folder))
        named.existing.update(filter(os.path.isfile, _paths([*words, *outputs], folder)))
        words = list(itertools.dropwhile(_LEADING_WORD.fullmatch, words))
        if "-exec" in words:
            words = words[words.index("-exec") + 1 :]
        if len(words) > 1 and words[0] == "cd":
            folder /= os.path.expanduser(words[1])
        elif words:
            _note_writes(named, os.path.basename(words[0]), words[1:], folder)
        named.written_twice |= named.written & written_earlier
        named.written |= written_earlier
    return named


def _note_writes(named: CommandLineFiles, program: str, arguments: list[str], folder: Path) -> None:
    operands = [word for word in arguments if not word.startswith("-")]
    # A folder that exists also holds files that the command leaves alone.
    files = {path for path in _paths(operands, folder) if not os.path.isdir(path)}
    named.changes_git |= program == "git" and not _GIT_WRITES.isdisjoint(operands)
    is_in_place = program in _REPLACES_WITH_AN_OPTION and any(map(_IN_PLACE_OPTION.fullmatch, arguments))
    is_git_replacing = program == "git" and not _GIT_REPLACES.isdisjoint(operands)
    if is_in_place or is_git_replacing or program in _REPLACES_OPERANDS:
        named.written |= files
        named.replaced |= files
        is_patch = program == "patch" or "apply" in operands
        gets_files_from_elsewhere = is_in_place and not any(map(os.path.isfile, files))
        named.replaces_others |= is_patch or gets_files_from_elsewhere
    elif program in _WRITES_LAST_OPERAND:
        named.written |= files.intersection(_paths(operands[-1:], folder))
    elif program in _WRITES_OPERANDS or not _WRITING_WORDS.isdisjoint(arguments):
        named.written |= files


def _simple_commands(line: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each command's words, and the targets of its redirections."""
    lexer = shlex.shlex(line[:_LONGEST_LINE], posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    tokens: list[str] = []
    with contextlib.suppress(ValueError):  # A here-document may hold a lone quote.
        tokens += lexer
    words: list[str] = []
    outputs: list[str] = []
    for previous, token in itertools.pairwise(["", *tokens, ";"]):
        is_word = bool(token.strip(_OPERATORS))
        if is_word and previous in _OUTPUT_REDIRECTIONS:
            outputs.append(token)
        elif is_word:
            words.append(token)
        elif token and "<" not in token and ">" not in token:
            yield words, outputs
            words = []
            outputs = []


def _paths(words: list[str], folder: Path) -> Iterator[Path]:
    for word in map(os.path.expanduser, words):
        matches = itertools.islice(glob.iglob(word, root_dir=folder), _MOST_MATCHES)
        yield from (Path(os.path.normpath(folder / name)) for name in (word, *matches))
