"""The variables that may stand before an allowed command, as in `CI=1 make`."""

import itertools
import re
from dataclasses import replace

from tenon.policy.command_rules.parser import ShellWord, SimpleCommand

# These choose among a program's own modes, and name neither a file nor a command.
_MODE = re.compile(
    r"(?:CI|DEBUG|VERBOSE|TZ|TERM|LANG|LC_[A-Z]+|(?:NODE|RAILS|RACK|APP|FLASK)_ENV|RUST_(?:LOG|BACKTRACE)"
    r"|GOOS|GOARCH|\w*LOG_?LEVEL|CARGO_TERM_COLOR|PYTHONIOENCODING|NO_COLOR|FORCE_COLOR)=[\w.,:=-]*|TZ=\w+/\w+",
    re.ASCII,
)
_SWITCH = re.compile(r"(\w+)=(?:\d{1,6}|true|false)", re.ASCII)
# With such a name, even `1` can be a file or a folder to load code from.
_MAY_NAME_A_PLACE = re.compile(
    r"PATH|ENV|HOME|DIR|ROOT|PREFIX|FILE|CONF|LIB|MODULE|PLUGIN|OPT|FLAGS|ARGS|START|SHELL|CACHE|CMD|COMMAND|RC$"
    r"|IFS|WORK|PROJECT|^(?:LD|DYLD|GIT|BASH|NPM|YARN|PERL|RUBY|LUA|JAVA|XDG|PIP|UV)",
    re.IGNORECASE,
)


def without_harmless_variables(command: SimpleCommand) -> SimpleCommand:
    words = tuple(itertools.dropwhile(_is_harmless, command.words))
    return replace(command, words=words) if words else command


def _is_harmless(word: ShellWord) -> bool:
    if not word.literal:
        return False
    switch = _SWITCH.fullmatch(word.text)
    return bool(_MODE.fullmatch(word.text) or (switch and not _MAY_NAME_A_PLACE.search(switch[1])))
