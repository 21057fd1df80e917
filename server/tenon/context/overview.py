"""What is in force, from which file and at what cost, for `tenon context` and `/context`. It blocks."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tenon.config.settings import Settings
from tenon.context.customizations.commands import RUNS_COMMANDS
from tenon.context.customizations.discovery import CustomizationFile, find, label, read
from tenon.context.customizations.prompt_sections import skills_section, subagents_section
from tenon.context.customizations.registry import CustomizationRegistry, is_shipped, load_library, why_skipped
from tenon.context.customizations.roles import model_of, unknown_tools
from tenon.context.customizations.rule_files import DEEPEST_IMPORT, imports_of, scope_of
from tenon.context.customizations.unsupported import left_behind
from tenon.context.environment import SKILLS_BUDGET, SUBAGENTS_BUDGET
from tenon.context.rules import longest_rule
from tenon.core.errors import UsageError
from tenon.core.messages import Text
from tenon.mcp.config import load as load_servers
from tenon.mcp.server_import import plan_servers
from tenon.models.defaults import default_model
from tenon.models.families import family_of
from tenon.models.tokens import tokens_in, tokens_of
from tenon.policy.claude_rules import is_supported
from tenon.policy.hooks.loader import load_hooks, waiting_for_import
from tenon.task.context_window import ASSUMED_WINDOW
from tenon.task.state import TaskLogState
from tenon.text.display import literal, one_line, printable, shorten
from tenon.workspace.bounds import Bounds

_SUPPORTED = {
    "rule": "name description globs paths applyTo alwaysApply",
    "command": "name description argument-hint arguments",
    "skill": "name description when_to_use argument-hint arguments user-invocable disable-model-invocation "
    "license compatibility metadata",
    "subagent": "name description tools disallowedTools model permissionMode",
}
_BY_OPENING = {
    "<rules>": "Rules",
    "<environment_details>": "Environment details, skills and MCP tools",
    "<task>": "Your messages",
    "<user_message>": "Your messages",
    "<attachment": "Attachments",
    "<selection": "Attachments",
    "[Result of": "Results of calls",
    "[Error from": "Results of calls",
}


def overview(root: Path, bounds: Bounds, settings: Settings, window: int | None) -> str:
    """`window` is the model's, if a task has shown it."""
    published = family_of(settings.model or default_model(settings)).window
    window = settings.context_window or window or published or ASSUMED_WINDOW
    library, hooks = load_library(root, bounds), load_hooks(root)
    files = find("rule", bounds)
    rules = [one for file in files for one in _with_imports(file, bounds, {own.path for own in files})]
    left_out = [*(file for file, _ in rules if file.problem), *library.broken, *library.hidden]
    sections = {
        "Rules": _rule_rows([(file, when) for file, when in rules if not file.problem], root, window),
        "Denied by Claude Code's permissions.deny": [
            f"{literal(rule.text)}  ({rule.source})" for rule in bounds.deny_rules if is_supported(rule)
        ],
        "Commands, which cost nothing until used": [
            _row(f"/{name}", one, root) for name, one in library.commands.items()
        ],
        f"Skills, announced in {_size(skills_section(library, SKILLS_BUDGET))}": [
            _row(name, one, root, "when read") for name, one in library.skills.items()
        ],
        f"Subagents, announced in {_size(subagents_section(library, SUBAGENTS_BUDGET))}": [
            _row(name, one, root, model_of(one, settings)) for name, one in library.subagents.items()
        ],
        "Hooks": [f"{hook.summary}  ({hook.source})" for hook in hooks.hooks],
        "Skipped": [
            *(why_skipped(one, root) for one in left_out),
            *hooks.warnings,
            *waiting_for_import(),
            *_servers_not_in_force(root),
        ],
        "Not supported": [
            *_unsupported(library, [file for file, _ in rules], root),
            *hooks.unsupported,
            *left_behind(root, bounds),
        ],
    }
    parts = ["\n  ".join([heading, *rows]) for heading, rows in sections.items() if rows]
    return printable("\n\n".join([*parts, "Token counts are estimates, on the high side."]))


def window_use(state: TaskLogState) -> str:
    """What fills a task's context."""
    if state.setup is None:
        return ""
    sizes = Counter({"The prompt and the tools": tokens_in(state.setup.system)})
    if state.setup.tool_format == "native":
        sizes["The prompt and the tools"] += sum(
            tokens_in(f"{one.description}{one.parameters}") for one in state.setup.tools
        )
    for message in state.messages:
        for block in message.blocks:
            opening = (
                block.text
                if isinstance(block, Text)
                else "[Result of"
                if block.type == "result"
                else "<attachment"
            )
            kind = next(
                (kind for start, kind in _BY_OPENING.items() if opening.startswith(start)),
                "Notes and summaries",
            )
            sizes["The model's replies" if message.role == "assistant" else kind] += tokens_of([block])
    window = f" of a window of {state.spent.window:,}" if state.spent else ""
    rows = (f"{size * state.tokens // sizes.total():>9,}  {kind}" for kind, size in sizes.most_common())
    return "\n".join([f"This task holds about {state.tokens:,} tokens{window}", *rows])


def _with_imports(
    file: CustomizationFile, bounds: Bounds, visited: set[Path], depth: int = 0
) -> Iterator[tuple[CustomizationFile, str]]:
    """Each with when it applies."""
    scope = scope_of(file)
    visited.add(file.path)
    if scope.globs:
        yield file, f"for {', '.join(scope.globs)}"
    else:
        yield (
            file,
            "imported" if depth else "" if scope.opening == file.body else "only when read or mentioned",
        )
    for path in imports_of(file, file.body) if depth < DEEPEST_IMPORT else ():
        imported, target = CustomizationFile(path, path.name, None), Path(os.path.realpath(path))
        if path in visited:
            continue
        if bounds.is_secret(path) or bounds.is_secret(target):
            yield replace(imported, problem="it is a secret file"), ""
        elif file.base and not bounds.in_project(target):
            yield read(imported, bounds), "imported if you allow it"
        else:
            yield from _with_imports(
                replace(read(imported, bounds), base=file.base), bounds, visited, depth + 1
            )


def _servers_not_in_force(root: Path) -> list[str]:
    try:
        waiting = plan_servers().copied
    except UsageError as error:
        return [str(error)]
    return [
        *load_servers(root)[1],
        *(f"The MCP server {line}: `tenon import` copies it." for line in waiting),
    ]


def _rule_rows(rules: list[tuple[CustomizationFile, str]], root: Path, window: int) -> list[str]:
    """The rules that are sent from the start share their room. Any other has it to itself."""
    from_the_start = {file.body for file, when in rules if not when or when.startswith("imported")}
    shared = longest_rule(from_the_start, window)
    rows = []
    for file, when in rules:
        longest = shared if file.body in from_the_start else longest_rule([file.body], window)
        cut = f"cut to {longest:,} in a window of {window:,}" if tokens_in(file.body) > longest else ""
        rows.append(_row("", file, root, ", ".join(filter(None, [when, cut]))))
    return rows


def _row(name: str, file: CustomizationFile, root: Path, remark: str = "") -> str:
    source = "built in" if is_shipped(file) else label(file.path, root)
    return one_line(f"{name}  {source}  {', '.join(filter(None, [_size(file.body), remark]))}".strip(), 400)


def _size(text: str) -> str:
    return f"{tokens_in(text):,} tokens"


def _unsupported(library: CustomizationRegistry, rules: list[CustomizationFile], root: Path) -> Iterator[str]:
    kinds = {
        "rule": rules,
        "command": list(library.commands.values()),
        "skill": list(library.skills.values()),
        "subagent": list(library.subagents.values()),
    }
    found = defaultdict[str, list[str]](list)
    for kind, files in kinds.items():
        for file in files:
            things = [f"The field `{key}`" for key in file.fields if key not in _SUPPORTED[kind].split()]
            things += [f"The tool `{name}`" for name in unknown_tools(file) if kind == "subagent"]
            if kind in ("command", "skill") and RUNS_COMMANDS.search(file.body):
                things.append("Running !`command` beforehand (the model is asked to run it)")
            for thing in things:
                found[thing].append(label(file.path, root))
    return (one_line(f"{thing}, in {shorten(', '.join(names), 120)}", 300) for thing, names in found.items())
