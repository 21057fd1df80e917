"""The manual's links lead somewhere, and the settings, flags and commands that it names exist."""

import argparse
import json
import re
import tomllib
from functools import cache
from pathlib import Path

import pytest
from pydantic import ValidationError

from tenon.agent.built_in_commands import COMMANDS
from tenon.config.settings import Settings, SuggestSettings, _unknown_keys
from tenon_cli.main import _parser

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "editors/vscode/README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("benchmarks/**/*.md")),
]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
SLASH_COMMANDS = {
    *COMMANDS,
    *(one.stem for one in ROOT.glob("server/tenon/context/customizations/shipped/*.md")),
}
# Folders, a service's routes, and the command files that the manual makes up as examples.
NO_SLASH_COMMANDS = {"tmp", "run", "completions", "infill", "why", "push", "release"}


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


@cache
def source(*patterns):
    return "\n".join(read(path) for pattern in patterns for path in ROOT.glob(pattern))


def blocks(text, *languages):
    return [body for language, body in FENCE.findall(text) if language in languages]


def spans(text):
    return [" ".join(body.split()) for _, body in re.findall(r"(`+)(.+?)\1", FENCE.sub("", text), re.S)]


def links(text):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", text))


def anchors(text):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", text), re.M)
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def subcommands(parser):
    groups = (one for one in parser._actions if isinstance(one, argparse._SubParsersAction))
    return next(groups).choices if parser._subparsers else {}


def flags(parser):
    return {flag for action in parser._actions for flag in action.option_strings}


def flags_below(parser):
    return flags(parser).union(*map(flags_below, subcommands(parser).values()))


@cache
def all_flags():
    return flags_below(_parser())


def broken_links(text, page):
    for link in links(text):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(read(target))):
            yield link


def wrong_settings(text, page):
    examples = [one for one in blocks(text, "toml") if "[[language]]" not in one]  # That one is Helix's.
    for span in spans(text):
        if re.fullmatch(r'(?!config )[a-z_.]+ = (["\[\d].*|true|false)', span):  # `config` is Helix's too.
            is_suggest = span.split()[0] in SuggestSettings.model_fields.keys() - Settings.model_fields.keys()
            examples.append("suggest." * is_suggest + span)
        elif (
            span.startswith("suggest.") and span.removeprefix("suggest.") not in SuggestSettings.model_fields
        ):
            yield span
    for example in examples:
        table = tomllib.loads(example)
        yield from _unknown_keys(table, Settings, page.name)
        try:
            Settings.model_validate(table)
        except ValidationError:
            yield example


def unknown_names(text, page):
    """A setting in running text looks like a tool or a field, so any name in the code will do."""
    known = set(re.findall(r"\w+", source("server/**/*.py", "clients/**/*.py", "examples/*.py")))
    return [span for span in spans(text) if re.fullmatch(r"[a-z]+(_[a-z]+)+", span) and span not in known]


def wrong_command_lines(text, page):
    lines = [line for body in blocks(text, "sh", "console") for line in body.splitlines()]
    for line in [*lines, *spans(text)]:
        bare = re.sub(r'"[^"]*"', "TEXT", line).partition(" #")[0]
        for words in re.findall(r"(?:^|[$|&(] ?)tenon ([^|>)&]*)", bare):
            parser = _parser()
            for word in re.sub(r"[][]", "", words).split():
                if word in subcommands(parser):
                    parser = subcommands(parser)[word]
                elif word.startswith("--"):
                    if word not in flags(parser):
                        yield line
                elif word.islower() and subcommands(parser) and word != "last":
                    yield line


def unknown_flags(text, page):
    known = all_flags()
    if "benchmarks" in page.relative_to(ROOT).parts:
        known = known | set(re.findall(r'"(--[\w-]+)"', source("benchmarks/**/*.py")))
    named = [span for span in spans(text) if span.startswith("--")]
    return [flag for span in named for flag in re.findall(r"--[a-z][\w-]*", span) if flag not in known]


def unknown_slash_commands(text, page):
    lines = [line.removeprefix("> ") for body in blocks(text, "text") for line in body.splitlines()]
    for line in [*lines, *spans(text)]:
        if typed := re.fullmatch(r"/([a-z]+)(?: ([a-z]+)| .*)?", line):
            name, word = typed.groups()
            if name not in SLASH_COMMANDS | NO_SLASH_COMMANDS:
                yield line
            if word and name in COMMANDS and not re.fullmatch(COMMANDS[name].takes, word):
                yield line


def unknown_in_neovim(text, page):
    commands = read("editors/nvim/lua/tenon/commands/init.lua")
    table = commands.partition("SUBCOMMANDS = {")[2].partition("\n}")[0]
    known = re.findall(r"^  (\w+) = ", table, re.M)
    for span in spans(text):
        # Three words or more are a task.
        if (typed := re.fullmatch(r":Tenon ([a-z]+)(?: \S+)?", span)) and typed[1] not in known:
            yield span
    manual = read("editors/nvim/doc/tenon.txt")
    yield from (one for one in re.findall(r"<Plug>\(tenon-[a-z-]+\)", text) if one not in manual)
    yield from (one for one in re.findall(r":help (tenon[\w-]*)", text) if f"*{one}*" not in manual)


def unknown_in_vscode(text, page):
    added = json.loads(read("editors/vscode/package.json"))["contributes"]
    titles = {one["title"] for one in added["commands"]}
    yield from (one for one in re.findall(r"\*\*Tenon: ([^*]+)\*\*", text) if one not in titles)
    known = {
        *(one["command"] for one in added["commands"]),
        *(name for group in added["configuration"] for name in group["properties"]),
        *(f"{view['id']}.focus" for views in added["views"].values() for view in views),
        *re.findall(r'"(tenon\.\w+)"', source("server/tenon/lsp/**/*.py")),  # the server's own commands
        *("tenon.log", "tenon.el"),
    }
    named = (span.strip('"') for span in spans(text))
    yield from (one for one in named if re.fullmatch(r"tenon\.[\w.]+", one) and one not in known)


MISTAKES = {
    broken_links: ["[a](docs/nowhere.md)", "[a](docs/guarantees.md#nowhere)", "[a](#nowhere)"],
    wrong_settings: [
        "`sandbx = true`",
        '`effort = "huge"`',
        "`suggest.on`",
        "```toml\n[suggest]\non = 1\n```",
    ],
    unknown_names: ["`allowed_commandz`"],
    wrong_command_lines: ["`tenon revert`", "`tenon mcp add`", "```sh\nls | tenon redo [--all]\n```"],
    unknown_flags: ["`--force`"],
    unknown_slash_commands: ["`/clear`", "`/undo everything`", "```text\n> /clear\n```"],
    unknown_in_neovim: ["`:Tenon accept`", "<Plug>(tenon-nothing)", "`:help tenon-nothing`"],
    unknown_in_vscode: ["`tenon.chat.nothing`", "**Tenon: Do Nothing**"],
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_all_that_a_page_names_exists(page):
    found = {check.__name__: list(check(read(page), page)) for check in MISTAKES}
    assert {name: mistakes for name, mistakes in found.items() if mistakes} == {}


@pytest.mark.parametrize(("check", "text"), [(check, one) for check in MISTAKES for one in MISTAKES[check]])
def test_a_mistake_is_found(check, text):
    assert list(check(text, ROOT / "README.md"))


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(read("README.md"))}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


def test_the_table_of_settings_is_complete():
    table = read("docs/reference/settings.md").partition("## Keys")[2]
    listed = {key for cell in re.findall(r"^\| (`.+?) \|", table, re.M) for key in spans(cell)}
    assert {key.partition(".")[0] for key in listed} == set(Settings.model_fields)
    assert {
        f"suggest.{key}" for key in SuggestSettings.model_fields.keys() - Settings.model_fields.keys()
    } <= listed


def test_the_reference_has_every_command_and_flag():
    page = read("docs/reference/command-line.md")
    assert set(re.findall(r"`tenon ([a-z]+)", page)) == set(subcommands(_parser()))
    assert all_flags() - set(re.findall(r"--[\w-]+|-m\b", page)) <= {"-h", "--help", "--version"}
    assert SLASH_COMMANDS - set(re.findall(r"`/([a-z]+)", read("docs/reference/messages.md"))) == set()
