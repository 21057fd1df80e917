"""Reads the hook files. These functions read the disk, so call them in a thread."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tenon.config.claude_rules import ClaudeRule, deny_rules, own_settings_file
from tenon.config.directories import config_dir, project_folders
from tenon.config.json_files import parse, read_if_there, read_json, table_at
from tenon.config.trust import PROJECT_HOOK_FILES, SkippedWarning, UntrustedError, are_trusted_hooks
from tenon.core.errors import UsageError
from tenon.policy.claude_rules import condition_holds, is_supported
from tenon.text.display import literal, one_line

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "Notification")
_TIMEOUT = 600.0  # seconds, unless a hook has its own
_MESSAGE_TIMEOUT = 30.0  # for UserPromptSubmit, which the user waits for
_DENIALS_ARE_OFF = "Until then, its hooks and its deny rules are off."
_KNOWN_FIELDS = {"type", "command", "args", "shell", "timeout", "async", "if", "statusMessage", "description"}
_KNOWN_SETTINGS = {"hooks", "disableAllHooks", "$schema", "enabledPlugins", "permissions"}


@dataclass(frozen=True)
class Hook:
    event: str
    matcher: str
    command: str
    args: tuple[str, ...] | None  # None if `command` is a line for a shell
    shell: str  # "bash" or "powershell"; empty for the usual one
    timeout: float
    is_async: bool
    condition: str  # such as `Bash(git *)`
    source: str  # its file, for the user
    folder: Path  # where it runs
    original_folder: Path | None = None  # in the user's own files, if it runs in a worktree

    @property
    def line(self) -> str:
        """The command that the hook runs, as the user is shown it."""
        return self.command if self.args is None else shlex.join([self.command, *self.args])

    @property
    def summary(self) -> str:
        condition = f"if {self.condition}" if self.condition else ""
        when = one_line(" ".join(filter(None, [self.event, self.matcher, condition])))
        return f"{when}: {literal(self.line)}"

    def matches(self, name: str) -> bool:
        if self.matcher in ("", "*") or self.event in ("UserPromptSubmit", "Stop"):
            return True
        if re.fullmatch(r"[\w|, -]+", self.matcher):
            return name in re.split(r"[|, ]+", self.matcher)
        return bool(re.search(self.matcher, name))

    def holds_for(self, names: tuple[str, ...], given: dict[str, Any]) -> bool:
        return not self.condition or condition_holds(ClaudeRule(self.condition, self.folder), names, given)


@dataclass
class HookFiles:
    hooks: list[Hook] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)  # a line for each feature, naming its first file
    noted_features: set[str] = field(default_factory=set)


def user_file() -> Path:
    return config_dir() / "hooks.json"


def load_hooks(root: Path) -> HookFiles:
    found = HookFiles()
    try:
        found.hooks += hooks_in(read_json(user_file()).get("hooks") or {}, str(user_file()), root, found)
    except UsageError as error:
        found.warnings.append(str(error))
    for name, folder, text in project_hooks(root, found):
        if are_trusted_hooks(root, name, text):
            found.hooks += hooks_in(json.loads(text), name, folder, found)
        else:
            found.warnings.append(SkippedWarning(UntrustedError(f"the hooks in {name}")))
    for rule in deny_rules(root):
        if not is_supported(rule):
            found.warnings.append(
                f"Tenon cannot apply `{one_line(rule.text)}` in {rule.source}'s `permissions.deny`."
            )
    # A hook that stands in several files runs once.
    distinct = {replace(hook, source="", timeout=0): hook for hook in found.hooks}
    found.hooks = list(distinct.values())
    return found


def project_hooks(root: Path, problems: HookFiles) -> Iterator[tuple[str, Path, str]]:
    """Yield each file's name, its project folder, and its hooks as the text that trust is given to."""
    for folder in project_folders(root):
        for path in (folder / name for name in PROJECT_HOOK_FILES):
            name = Path(os.path.relpath(path, root)).as_posix()
            try:
                document = parse(read_if_there(path), name) if os.path.isfile(path) else {}
            except UsageError as error:
                problems.warnings.append(f"{error} {_DENIALS_ARE_OFF}")
                continue
            _note_other_settings(document, name, problems)
            if document.get("hooks") and not document.get("disableAllHooks"):
                yield name, folder, json.dumps(document["hooks"], sort_keys=True)


def hooks_in(table: Any, source: str, folder: Path, problems: HookFiles) -> Iterator[Hook]:
    try:
        entries = []
        for event, groups in table.items():
            for group in groups:
                entries += [(event, group, entry) for entry in group["hooks"]]
    except (AttributeError, LookupError, TypeError):
        shape = '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "…"}]}]}}'
        problems.warnings.append(f"Skipped the hooks in {source}. They must look like {shape}.")
        return
    for event, group, entry in entries:
        try:
            if event not in EVENTS:
                _note_unsupported(problems, f"The event `{event}`", source)
                continue
            if entry.get("type", "command") != "command":
                _note_unsupported(problems, f"Hooks of the type `{entry['type']}`", source)
                continue
            for key in entry.keys() - _KNOWN_FIELDS:
                _note_unsupported(problems, f"A hook's field `{key}`", source)
            yield _hook(event, group.get("matcher") or "", entry, source, folder)
        except (AttributeError, LookupError, TypeError, ValueError, re.error) as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else one_line(str(error))
            problems.warnings.append(f"Skipped a {one_line(event)} hook in {source}: {fault}.")


def _hook(event: str, matcher: str, entry: dict[str, Any], source: str, folder: Path) -> Hook:
    args = entry.get("args")
    if args is not None and not (isinstance(args, list) and all(isinstance(word, str) for word in args)):
        raise ValueError("`args` must be a list of strings")
    shell = entry.get("shell") or ""
    if shell not in ("", "bash", "powershell"):
        raise ValueError("`shell` must be bash or powershell")
    usual_timeout = _MESSAGE_TIMEOUT if event == "UserPromptSubmit" else _TIMEOUT
    hook = Hook(
        event=event,
        matcher=matcher,
        command=entry["command"].strip(),
        args=None if args is None else tuple(args),
        shell=shell,
        timeout=float(entry.get("timeout") or usual_timeout),
        is_async=entry.get("async") is True,
        condition=str(entry.get("if") or ""),
        source=source,
        folder=folder,
    )
    hook.matches("")  # This raises if the matcher is no regular expression.
    return hook


def waiting_for_import() -> list[str]:
    """Describe what the user's Claude Code settings hold that Tenon does not use.

    Their hooks do not run until they are imported, since they may be meant for Claude Code alone.
    """
    try:
        settings = read_json(own_settings_file())
    except UsageError as error:
        return [f"{error} {_DENIALS_ARE_OFF}"]
    problems = HookFiles()
    _note_other_settings(settings, "~/.claude/settings.json", problems)
    lines = problems.unsupported
    has_hooks_to_import = settings.get("hooks") and not user_file().exists()
    if has_hooks_to_import or table_at(settings, "permissions").get("allow"):
        lines.append("`tenon import` copies the hooks in ~/.claude/settings.json, and its allowed commands.")
    return lines


def _note_other_settings(document: dict[str, Any], source: str, problems: HookFiles) -> None:
    for key in sorted(document.keys() - _KNOWN_SETTINGS):
        _note_unsupported(problems, f"The setting `{key}`", source)
    for key in sorted(table_at(document, "permissions").keys() - {"deny"}):
        _note_unsupported(problems, f"The setting `permissions.{key}`", source)


def _note_unsupported(problems: HookFiles, what: str, source: str) -> None:
    if what not in problems.noted_features:
        problems.noted_features.add(what)
        problems.unsupported.append(one_line(f"{what}, in {source}", 400))
