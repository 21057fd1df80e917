"""Tells whether a deny rule matches any command that a line would run."""

import re
from collections.abc import Iterator, Sequence

from tenon.policy.command_rules import programs
from tenon.policy.command_rules.scanner import BEFORE_A_COMMAND, scan

# Variables and substitutions, as in `$SUDO rm`.
_MAY_VANISH = re.compile(r"\0|\$(?:\w+|[@*!])")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[.*\])?\+?=", re.DOTALL)
_OPENS_A_BLOCK = {"foreach-object", "foreach", "%", "try", "catch", "finally", "invoke-command"}
_FIND_ACTIONS = {"-exec", "-execdir", "-ok", "-okdir"}
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*|--?command|/[ck]", re.IGNORECASE)
_OPTIONS_WITHOUT_VALUE = {"--no-pager", "--paginate", "--bare", "--quiet", "--verbose"}


def denied_by(line: str, denied: Sequence[str]) -> str | None:
    """Return the first rule that is found to match."""
    rules: dict[str, list[tuple[str, list[str]]]] = {}  # by program: each rule, with its arguments
    for rule in denied:
        for words in scan(rule).commands[:1]:
            rules.setdefault(programs.program_name(words[0]), []).append((rule, words[1:]))
    if not rules:
        return None
    search = _ProgramSearch(_readings(line))
    for name, words, position in search.programs():
        for rule, wanted in rules.get(name, ()):
            search.budget -= len(words) - position
            if _has_arguments(words[position + 1 :], wanted):
                return rule
    if search.budget < 0:
        # Too deeply nested to follow: any mention of a denied program counts.
        plain = re.sub(r"""['"\\]""", "", line).lower()
        for name, rules_of_program in rules.items():
            if name in plain:
                first_rule, _ = rules_of_program[0]
                return first_rule
    return None


def commands_in(line: str) -> tuple[list[str], bool]:
    """Return the line and each command that it would run, and whether all of those could be told."""
    search = _ProgramSearch([line])
    commands = [line.strip()]
    is_certain = True
    for name, words, position in search.programs():
        search.budget -= len(words) - position
        word = words[position]
        if _MAY_VANISH.search(word) and not _ASSIGNMENT.match(word):
            is_certain = False
        for program in {name, word}:
            commands.append(" ".join([program, *words[position + 1 :]]))
    return commands, is_certain and search.budget >= 0 and _has_closed_quotes(line)


def _has_closed_quotes(line: str) -> bool:
    unquoted = re.sub(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+\"""", "", line, flags=re.DOTALL)
    return "'" not in unquoted and '"' not in unquoted


def _readings(line: str) -> list[str]:
    """Return the line, and its other forms where a shell splits words differently from the scanner."""
    readings = [
        line,
        # PowerShell separates folders with the backslash and escapes with the backtick.
        re.sub(r"(?<=[\w.:])\\(?=\w)", "/", line),
        # To bash, a carriage return or a no-break space is part of a word, and so is a space in `a[b + 1]=`.
        re.sub(r"[^\S \t\n]|(?<=\w)\[[^\[\]]*\](?=\+?=)", "_", line),
    ]
    # bash joins continued lines even within a token such as `$(`, but not after a comment.
    readings += [text.replace("\\\n", "") for text in readings]
    return list(dict.fromkeys(readings))


class _ProgramSearch:
    """Follows code into wrappers and strings, within a budget that keeps the work linear."""

    def __init__(self, scripts: list[str]) -> None:
        self.budget = 100_000 + 4 * sum(map(len, scripts))
        self.scripts = [(script, False) for script in scripts]  # each with whether it is a here-document
        self.commands: list[list[str]] = []
        self.inputs: list[str] = []
        self.shell_reads_input = False

    def programs(self) -> Iterator[tuple[str, list[str], int]]:
        """Yield each program's name, the words of its command, and its position among them."""
        while self.budget >= 0:
            if self.commands:
                yield from self._unwrap(self.commands.pop())
            elif self.scripts:
                text, as_document = self.scripts.pop()
                self.budget -= len(text)
                found = scan(text, as_document=as_document)
                self.commands += reversed(found.commands)
                self.scripts += [(script, False) for script in found.scripts]
                self.scripts += [(text, True) for text, expands in found.inputs if expands]
                self.inputs += [text for text, _ in found.inputs]
            elif self.shell_reads_input and self.inputs:
                self._add_script(self.inputs.pop())
            else:
                return

    def _add_script(self, script: str) -> None:
        self.scripts.append((script, False))

    def _unwrap(self, words: list[str]) -> Iterator[tuple[str, list[str], int]]:
        position = 0
        while position < len(words) and self.budget >= 0:
            word = words[position]
            certain = _MAY_VANISH.sub("", word)
            name = programs.program_name(certain.strip("{}"))
            yield name, words, position
            position += 1
            following = words[position] if position < len(words) else ""
            if word == "coproc" and BEFORE_A_COMMAND.intersection(words[position + 1 : position + 2]):
                has_name = following not in BEFORE_A_COMMAND
                if has_name:
                    position += 1
            if word in BEFORE_A_COMMAND or (not certain and following != "=") or _ASSIGNMENT.match(word):
                continue
            if name == "function" or following == "=":
                position += 1
            elif name in _OPENS_A_BLOCK:
                continue
            elif name == "command" and following in ("-v", "-V"):
                return
            elif name in programs.WRAPPERS:
                position = self._after_options(words, position, programs.WRAPPERS[name])
                if name in programs.WRAPPERS_WITH_AN_OPERAND:
                    position += 1
                position = self._after_options(words, position, set())
            elif (name, following) in programs.RUNNERS:
                position = self._after_options(words, position + 1, programs.RUNNER_OPTIONS)
            elif name.startswith("python") and following == "-m":
                position += 1
            else:
                if word.startswith("{") and "," in word:
                    self._add_script(" ".join([re.sub("[{},]", " ", word), *words[position:]]))
                self._follow_arguments(name, words[position:])
                return

    def _after_options(self, words: list[str], position: int, with_value: set[str]) -> int:
        while position < len(words) and words[position].startswith("-"):
            option = words[position]
            split = re.match(r"-S|--split-string=?|-c$", option)
            if split:
                rest = " ".join([option[split.end() :], *words[position + 1 :]])
                self.budget -= len(rest)
                self._add_script(rest)
                if self.budget < 0:
                    return len(words)
            bundled = re.fullmatch(r"-[EHinrt0]+(\w)", option)
            has_value = option in with_value or (bundled and f"-{bundled[1]}" in with_value)
            position += 2 if has_value else 1
        return position

    def _follow_arguments(self, name: str, arguments: list[str]) -> None:
        self.budget -= len(arguments)
        if name in programs.EVALUATORS:
            start = self._after_options(arguments, 0, {"-n", "--interval"})
            self._add_script(" ".join(arguments[start:]))
        elif name in programs.SHELLS or name == "source":
            self._follow_shell(name, arguments)
        elif name in ("echo", "printf"):
            texts = [text.replace("\\n", "\n") for text in arguments]
            printed = texts[1:] if texts and texts[0].startswith("-") else texts
            self.inputs += [*texts, " ".join(printed)]
        elif name == "alias":
            self._add_script("\n".join(argument.partition("=")[2] for argument in arguments))
        elif name in ("find", "fd"):
            actions = _FIND_ACTIONS if name == "find" else {"-x", "-X", "--exec", "--exec-batch"}
            command: list[str] | None = None
            for argument in arguments:
                if command is None:
                    if argument in actions:
                        command = []
                        self.commands.append(command)
                elif argument in (";", "+"):
                    command = None
                else:
                    command.append(argument)

    def _follow_shell(self, name: str, arguments: list[str]) -> None:
        options = (position for position, text in enumerate(arguments, 1) if _SCRIPT_OPTION.fullmatch(text))
        start = next(options, 0)
        if name in ("pwsh", "powershell", "cmd"):
            self._add_script(" ".join(arguments[start:]))
        elif start:
            for argument in arguments[start:]:
                self._add_script(argument)
        if not start and ("-s" in arguments or not any(text.endswith(".sh") for text in arguments)):
            self.shell_reads_input = True


def _has_arguments(arguments: list[str], wanted: list[str]) -> bool:
    """Return whether a command has a rule's arguments.

    The rule's options may stand anywhere, and other options may stand between its words.
    """
    options = {argument.partition("=")[0].lower() for argument in arguments} | set(arguments)
    short_options = [text[1:] for text in arguments if re.fullmatch(r"-[A-Za-z]+", text)]
    letters = set("".join(short_options))
    for option in (word for word in wanted if word.startswith("-")):
        is_among_letters = set(option[1:]) <= letters
        is_long_option = len(option) >= 3 and option in options
        if not (option in arguments or is_among_letters or is_long_option):
            return False
    operands = [word for word in wanted if not word.startswith("-")]
    may_be_a_value = False
    for argument in arguments:
        if not operands:
            break
        if argument.rstrip("}") == operands[0]:
            del operands[0]
        elif not (argument.startswith(("-", "+")) or may_be_a_value):
            return False
        is_bare_option = argument.startswith("-") and "=" not in argument
        may_be_a_value = is_bare_option and argument not in _OPTIONS_WITHOUT_VALUE
    return not operands
