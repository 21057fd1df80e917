"""Plans the import of the user's own MCP servers, hooks and command rules from other agents."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenon.config.claude_rules import own_settings_file
from tenon.config.config_file import ConfigFile
from tenon.config.directories import config_dir
from tenon.config.import_plan import ImportPlan, rewrite
from tenon.config.json_files import applications_dir, read_json, table_at
from tenon.core.errors import UsageError
from tenon.mcp.server_import import plan_servers
from tenon.text.display import literal, one_line

_COMMAND_RULE = re.compile(r"(Bash|Shell)\((.*)\)", re.DOTALL)


@dataclass(frozen=True)
class _ForeignRule:
    verdict: str  # "allow", "deny" or "ask"
    pattern: str  # the command, as Claude Code would write it
    source: Path

    @property
    def leading_words(self) -> str:
        return re.sub(r"(?::\*| \*)$", "", self.pattern)

    @property
    def is_lost_restriction(self) -> bool:
        """Tenon's rules are leading words, and none of them asks, so such a rule does not carry over."""
        return self.verdict == "ask" or (self.verdict == "deny" and "*" in self.pattern[:-1])


def plan_import() -> dict[str, ImportPlan]:
    """Return what could be copied, by heading. Nothing changes until a plan is written."""
    return {"MCP servers": plan_servers(), "Hooks": _plan_hooks(), "Command rules": _plan_rules()}


def import_servers() -> list[str]:
    """Copy the MCP servers alone, and return the lines of a report."""
    plan = plan_servers()
    if not plan.copied:
        nothing_new = "Found no new server in the files of Cline, Claude, Codex, Cursor, Gemini or VS Code."
        return [*plan.skipped, nothing_new]
    *backup_notes, wrote = plan.write()
    copied = [f"Imported {line}" for line in plan.copied]
    return [*plan.skipped, *copied, *backup_notes, f"{wrote} `tenon mcp` tries the servers."]


def _plan_hooks() -> ImportPlan:
    target = config_dir() / "hooks.json"
    document = read_json(target)
    plan = ImportPlan(lambda: rewrite(target, document))
    claude_settings = plan.read(Path.home() / ".claude/settings.json")
    for event, groups in table_at(claude_settings, "hooks").items():
        for group in _as_list(groups):
            own_hooks = document.setdefault("hooks", {})
            if not (isinstance(own_hooks, dict) and isinstance(own_hooks.setdefault(event, []), list)):
                raise UsageError(f"{target} does not hold hooks in the usual form. Fix or delete it.")
            if isinstance(group, dict) and group not in own_hooks[event]:
                own_hooks[event].append(group)
                plan.copied += _describe_hooks(event, group)
    return plan


def _describe_hooks(event: str, group: dict[str, Any]) -> Iterator[str]:
    trigger = one_line(f"{event} {group.get('matcher') or ''}".strip())
    for hook in _as_list(group.get("hooks")):
        command = table_at(hook).get("command", "(no command)")
        yield f"{trigger}: {literal(str(command))}"


def _plan_rules() -> ImportPlan:
    config = ConfigFile()

    def write() -> list[str]:
        config.save()
        return [f"Wrote {config.path}."]

    plan = ImportPlan(write)
    rules = list(_read_rules(plan))
    for rule in rules:
        if rule.verdict == "ask":
            continue
        obstacle = _why_not_copied(rule, rules)
        if obstacle:
            plan.skipped.append(
                f"Not copied: {rule.verdict} `{literal(rule.pattern)}` in {rule.source}, since {obstacle}."
            )
        elif config.add(f"{rule.verdict}_commands", rule.leading_words):
            plan.copied.append(f"{rule.verdict} `{literal(rule.leading_words)}`, from {rule.source}")
    return plan


def _why_not_copied(rule: _ForeignRule, all_rules: list[_ForeignRule]) -> str:
    """Return the reason, or an empty string if the rule can be copied."""
    words = rule.leading_words
    if not words or re.search(r"[*?]|^/.*/\w*$", words):
        return "only leading words can be matched"
    if rule.verdict != "allow":
        return ""
    for other in all_rules:
        if other.is_lost_restriction and other.pattern.startswith(words):
            return f"it would also allow `{other.pattern}`"
    return "it would allow any arguments too" if words == rule.pattern else ""


def _read_rules(plan: ImportPlan) -> Iterator[_ForeignRule]:
    """Yield the command rules of Claude Code, Cursor and VS Code. Other denials are noted in the plan."""
    for source in (Path.home() / ".claude/settings.json", Path.home() / ".cursor/cli-config.json"):
        permissions = table_at(plan.read(source), "permissions")
        for verdict in ("allow", "deny", "ask"):
            for text in map(str, _as_list(permissions.get(verdict))):
                match = _COMMAND_RULE.fullmatch(text)
                if match:
                    any_arguments = ":*" if match[1] == "Shell" else ""
                    yield _ForeignRule(verdict, match[2].strip() + any_arguments, source)
                elif verdict == "deny":
                    plan.skipped.append(_describe_skipped_denial(text, source))
    source = applications_dir() / "Code/User/settings.json"
    for words, allowed in table_at(plan.read(source), "chat.tools.terminal.autoApprove").items():
        yield _ForeignRule("allow" if allowed is True else "ask", f"{words}:*", source)


def _describe_skipped_denial(rule: str, source: Path) -> str:
    if source == own_settings_file():
        return f"Not copied: deny `{literal(rule)}`, which Tenon reads in {source}."
    advice = " A .tenonignore keeps files from the model." if rule.startswith("Read") else ""
    return f"Not copied: deny `{literal(rule)}` in {source}, which is no command.{advice}"


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
