"""Plans the import of the user's own hooks and command rules."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tenon.config.claude_rules import own_settings_file
from tenon.config.config_file import ConfigFile
from tenon.config.directories import config_dir
from tenon.config.import_plan import ImportPlan, rewrite
from tenon.config.json_files import applications_dir, read_json, table_at
from tenon.core.errors import UsageError
from tenon.text.display import literal, one_line

_RULE = re.compile(r"(Bash|Shell)\((.*)\)", re.DOTALL)


def plan_hooks() -> ImportPlan:
    target, source = config_dir() / "hooks.json", Path.home() / ".claude/settings.json"
    document = read_json(target)
    plan = ImportPlan(lambda: rewrite(target, document))
    for event, groups in table_at(plan.read(source), "hooks").items():
        for group in _list(groups):
            own = document.setdefault("hooks", {})
            if not (isinstance(own, dict) and isinstance(own.setdefault(event, []), list)):
                raise UsageError(f"{target} does not hold hooks in the usual form. Fix or delete it.")
            if isinstance(group, dict) and group not in own[event]:
                own[event].append(group)
                when = one_line(f"{event} {group.get('matcher') or ''}".strip())
                commands = (table_at(one).get("command", "(no command)") for one in _list(group.get("hooks")))
                plan.copied += (f"{when}: {literal(str(command))}" for command in commands)
    return plan


def plan_rules() -> ImportPlan:
    config = ConfigFile()

    def write() -> list[str]:
        config.save()
        return [f"Wrote {config.path}."]

    plan = ImportPlan(write)
    rules = list(_rules(plan))
    for verdict, written, source in rules:
        words = re.sub(r"(?::\*| \*)$", "", written)
        # Tenon's rules are leading words, and it has none that asks.
        narrower = [
            one
            for kind, one, _ in rules
            if one.startswith(words) and (kind == "ask" or (kind == "deny" and "*" in one[:-1]))
        ]
        if verdict == "ask":
            continue
        if not words or re.search(r"[*?]|^/.*/\w*$", words):
            reason = "only leading words can be matched"
        elif verdict == "allow" and (words == written or narrower):
            reason = (
                f"it would also allow `{narrower[0]}`" if narrower else "it would allow any arguments too"
            )
        else:
            if config.add(f"{verdict}_commands", words):
                plan.copied.append(f"{verdict} `{literal(words)}`, from {source}")
            continue
        plan.skipped.append(f"Not copied: {verdict} `{literal(written)}` in {source}, since {reason}.")
    return plan


def _rules(plan: ImportPlan) -> Iterator[tuple[str, str, Path]]:
    """Each verdict, with its command as Claude Code would write it."""
    for source in (Path.home() / ".claude/settings.json", Path.home() / ".cursor/cli-config.json"):
        permissions = table_at(plan.read(source), "permissions")
        for verdict in ("allow", "deny", "ask"):
            for rule in map(str, _list(permissions.get(verdict))):
                if found := _RULE.fullmatch(rule):
                    yield verdict, found[2].strip() + ":*" * (found[1] == "Shell"), source
                elif verdict == "deny" and source == own_settings_file():
                    plan.skipped.append(f"Not copied: deny `{literal(rule)}`, which Tenon reads in {source}.")
                elif verdict == "deny":
                    advice = " A .tenonignore keeps files from the model." * rule.startswith("Read")
                    plan.skipped.append(
                        f"Not copied: deny `{literal(rule)}` in {source}, which is no command.{advice}"
                    )
    source = applications_dir() / "Code/User/settings.json"
    for words, allowed in table_at(plan.read(source), "chat.tools.terminal.autoApprove").items():
        yield "allow" if allowed is True else "ask", f"{words}:*", source


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
