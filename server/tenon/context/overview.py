"""Reports what is in force, from which file and at what cost, for `tenon context` and `/context`."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.config.settings import Settings
from tenon.context.customizations.commands import RUNS_COMMANDS
from tenon.context.customizations.discovery import CustomizationFile, find, label, read
from tenon.context.customizations.prompt_sections import skills_section, subagents_section
from tenon.context.customizations.registry import (
    CustomizationRegistry,
    is_shipped,
    load_customizations,
    why_skipped,
)
from tenon.context.customizations.roles import model_of, unknown_tools
from tenon.context.customizations.rule_files import DEEPEST_IMPORT, imports_of, scope_of
from tenon.context.customizations.unsupported import unused_configuration
from tenon.context.environment import SKILLS_BUDGET, SUBAGENTS_BUDGET
from tenon.context.rules import longest_rule
from tenon.core.context_report import ContextPart, ContextReport, ContextRow, ContextSection
from tenon.core.errors import UsageError
from tenon.core.messages import Block, Text
from tenon.mcp.config import load as load_servers
from tenon.mcp.server_import import plan_servers
from tenon.models.defaults import default_model
from tenon.models.families import family_of
from tenon.models.tokens import tokens_in, tokens_of
from tenon.policy.claude_rules import is_supported
from tenon.policy.hooks.loader import load_hooks, waiting_for_import
from tenon.task.context_window import ASSUMED_WINDOW
from tenon.task.state import TaskLogState
from tenon.text.display import count, literal, one_line, printable, shorten
from tenon.workspace.bounds import Bounds

_SUPPORTED_FIELDS = {
    "rule": "name description globs paths applyTo alwaysApply",
    "command": "name description argument-hint arguments",
    "skill": "name description when_to_use argument-hint arguments user-invocable disable-model-invocation "
    "license compatibility metadata",
    "subagent": "name description tools disallowedTools model permissionMode isolation",
}
_CATEGORY_BY_OPENING = {
    "<rules>": "Rules",
    "<environment_details>": "Environment details, skills and MCP tools",
    "<task>": "Your messages",
    "<user_message>": "Your messages",
    "<attachment": "Attachments",
    "<selection": "Attachments",
    "[Result of": "Results of calls",
    "[Error from": "Results of calls",
}


@dataclass(frozen=True)
class _Rule:
    file: CustomizationFile
    remark: str = ""  # on when it applies
    is_sent_at_start: bool = True


def overview(root: Path, bounds: Bounds, settings: Settings, window: int | None) -> ContextReport:
    """Return the report, without a task's part. This reads the disk, so call it in a thread.

    `window` is the model's context window, if a task has shown it.
    """
    published_window = family_of(settings.model or default_model(settings)).window
    window = settings.context_window or window or published_window or ASSUMED_WINDOW
    registry = load_customizations(root, bounds)
    hooks = load_hooks(root)
    rules = _find_rules(bounds)
    rule_files = [rule.file for rule in rules]
    skipped_files = [*(file for file in rule_files if file.problem), *registry.broken, *registry.hidden]
    sections = {
        "Rules": _rule_rows([rule for rule in rules if not rule.file.problem], root, window),
        "Denied by Claude Code's permissions.deny": [
            ContextRow(literal(rule.text), printable(rule.source))
            for rule in bounds.deny_rules
            if is_supported(rule)
        ],
        "Commands, which cost nothing until used": [
            _row(f"/{name}", file, root) for name, file in registry.commands.items()
        ],
        f"Skills, announced in {_size(skills_section(registry, SKILLS_BUDGET))}": [
            _row(name, file, root, "when read") for name, file in registry.skills.items()
        ],
        f"Subagents, announced in {_size(subagents_section(registry, SUBAGENTS_BUDGET))}": [
            _row(name, file, root, model_of(file, settings)) for name, file in registry.subagents.items()
        ],
        "Hooks": [ContextRow(printable(hook.summary), printable(hook.source)) for hook in hooks.hooks],
        "Skipped": _sentences(
            *(why_skipped(file, root) for file in skipped_files),
            *hooks.warnings,
            *waiting_for_import(),
            *_servers_not_in_force(root),
        ),
        "Not supported": _sentences(
            *_unsupported_rows(registry, rule_files, root),
            *hooks.unsupported,
            *unused_configuration(root, bounds),
        ),
    }
    filled = [ContextSection(title, tuple(rows)) for title, rows in sections.items() if rows]
    return ContextReport(tuple(filled), window)


def with_window_use(report: ContextReport, state: TaskLogState) -> ContextReport:
    """Add to the report what fills a task's context."""
    context = state.context
    if context.setup is None:
        return report
    prompt_size = tokens_in(context.setup.system)
    if context.setup.tool_format == "native":
        prompt_size += sum(tokens_in(f"{tool.description}{tool.parameters}") for tool in context.setup.tools)
    sizes = Counter({"The prompt and the tools": prompt_size})
    for message in context.messages:
        for block in message.blocks:
            category = "The model's replies" if message.role == "assistant" else _category_of(block)
            sizes[category] += tokens_of([block])

    # The estimates are scaled so that they add up to the task's own count.
    parts = [ContextPart(name, size * context.tokens // sizes.total()) for name, size in sizes.most_common()]
    last_usage = state.conversation.last_usage
    window = last_usage.window if last_usage else report.window
    return replace(report, used=context.tokens, window=window, parts=tuple(parts))


def _category_of(block: Block) -> str:
    """Return the part of the window that a block sent to the model counts under."""
    if not isinstance(block, Text):
        return "Results of calls" if block.type == "result" else "Attachments"
    for opening, category in _CATEGORY_BY_OPENING.items():
        if block.text.startswith(opening):
            return category
    return "Notes and summaries"


def _find_rules(bounds: Bounds) -> list[_Rule]:
    files = find("rule", bounds)
    rules: list[_Rule] = []
    for file in files:
        visited = {rule_file.path for rule_file in files}
        rules.extend(_with_imports(file, bounds, visited))
    return rules


def _with_imports(
    file: CustomizationFile, bounds: Bounds, visited: set[Path], depth: int = 0
) -> Iterator[_Rule]:
    """Yield the file's rule, and then those that it imports."""
    scope = scope_of(file)
    visited.add(file.path)
    if scope.globs:
        yield _Rule(file, f"for {', '.join(scope.globs)}", is_sent_at_start=False)
    elif depth > 0:
        yield _Rule(file, "imported")
    elif scope.opening == file.body:
        yield _Rule(file)
    else:
        yield _Rule(file, "only when read or mentioned", is_sent_at_start=False)
    if depth >= DEEPEST_IMPORT:
        return
    for path in imports_of(file, file.body):
        if path in visited:
            continue
        imported = CustomizationFile(path, path.name, None)
        target = Path(os.path.realpath(path))
        if bounds.is_secret(path) or bounds.is_secret(target):
            yield _Rule(replace(imported, problem="it is a secret file"))
        elif file.base and not bounds.in_project(target):
            yield _Rule(read(imported, bounds), "imported if you allow it")
        else:
            imported = replace(read(imported, bounds), base=file.base)
            yield from _with_imports(imported, bounds, visited, depth + 1)


def _servers_not_in_force(root: Path) -> list[str]:
    try:
        waiting = plan_servers().copied
    except UsageError as error:
        return [str(error)]
    _, warnings = load_servers(root)
    return [*warnings, *(f"The MCP server {line}: `tenon import` copies it." for line in waiting)]


def _rule_rows(rules: list[_Rule], root: Path, window: int) -> list[ContextRow]:
    # The rules that are sent from the start share their room. Any other has it to itself.
    sent_at_start = {rule.file.body for rule in rules if rule.is_sent_at_start}
    shared_limit = longest_rule(sent_at_start, window)
    rows = []
    for rule in rules:
        body = rule.file.body
        limit = shared_limit if body in sent_at_start else longest_rule([body], window)
        cut = f"cut to {limit:,} in a window of {window:,}" if tokens_in(body) > limit else ""
        rows.append(_row("", rule.file, root, rule.remark, cut))
    return rows


def _row(name: str, file: CustomizationFile, root: Path, *remarks: str) -> ContextRow:
    source = "built in" if is_shipped(file) else label(file.path, root)
    detail = ", ".join(filter(None, remarks))
    return ContextRow(one_line(name), one_line(source), tokens_in(file.body), one_line(detail))


def _sentences(*sentences: str) -> list[ContextRow]:
    return [ContextRow(detail=printable(sentence)) for sentence in sentences]


def _size(text: str) -> str:
    return count(tokens_in(text), "token")


def _unsupported_rows(
    registry: CustomizationRegistry, rules: list[CustomizationFile], root: Path
) -> Iterator[str]:
    files_by_kind = {
        "rule": rules,
        "command": list(registry.commands.values()),
        "skill": list(registry.skills.values()),
        "subagent": list(registry.subagents.values()),
    }
    names_by_feature: dict[str, list[str]] = defaultdict(list)
    for kind, files in files_by_kind.items():
        for file in files:
            for feature in _unsupported_features(kind, file):
                names_by_feature[feature].append(label(file.path, root))
    for feature, names in names_by_feature.items():
        yield one_line(f"{feature}, in {shorten(', '.join(names), 120)}", 300)


def _unsupported_features(kind: str, file: CustomizationFile) -> Iterator[str]:
    supported_fields = _SUPPORTED_FIELDS[kind].split()
    yield from (f"The field `{key}`" for key in file.fields if key not in supported_fields)
    if kind == "subagent":
        yield from (f"The tool `{name}`" for name in unknown_tools(file))
    if kind in ("command", "skill") and RUNS_COMMANDS.search(file.body):
        yield "Running !`command` beforehand (the model is asked to run it)"
