"""The one place that says whether an action may go ahead: by mode, bounds, secrets, hooks and rules."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from urllib.parse import quote

from tenon.config.settings import Settings
from tenon.core.errors import NotAllowed
from tenon.core.events import Mode
from tenon.policy import command_rules
from tenon.policy.action import Action, McpTarget
from tenon.policy.claude_rules import denying_rule
from tenon.text.display import literal, one_line
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files
from tenon.workspace.shell.processes import find_shell

_COMMAND_RULE = "command:"


@dataclass(frozen=True)
class Policy:
    mode: Mode
    settings: Settings
    bounds: Bounds
    files: Files
    granted: Set[str] = frozenset()  # the rules that `Always` added, each as "effect" or "effect:subject"
    allow_all: bool = False  # Only a hook still asks. What is refused stays refused.


@dataclass(frozen=True)
class Allow:
    pass


@dataclass(frozen=True)
class Ask:
    rules: tuple[str, ...] = ()  # what `Always` would add
    always: str = ""  # those rules, in words for the user
    concerns: tuple[str, ...] = ()  # sentences on the paths that no rule can cover
    always_ask: bool = False  # Even `--yes` does not approve it.
    is_outside: bool = False  # A path is outside the workspace, so adding its folder would help.
    only_until_saved: bool = False  # The question is withdrawn once the user saves Tenon's edits.


@dataclass(frozen=True)
class Refuse:
    reason: str
    advice: str = ""  # for the model alone

    def error(self) -> NotAllowed:
        return NotAllowed(self.reason, advice=self.advice)


Verdict = Allow | Ask | Refuse


def decide(action: Action, policy: Policy) -> Verdict:
    """Return the verdict on an action. For a command this parses the line, so call it in a thread."""
    if action.hook == "deny":
        return Refuse(action.hook_reason)
    if action.effect is None:
        return Allow()
    if action.origin != "model":
        return _decide_attachment(action, policy)

    refusal = _refusal_by_deny_rules(action, policy) or _refusal_by_mode(action, policy)
    if refusal:
        return refusal
    if policy.allow_all and action.hook != "ask":
        return Allow()
    concerns = _concerns(action, policy)
    if concerns or action.hook == "ask" or action.always_ask:
        # This offers no rule, since none would spare the question.
        return Ask(concerns=concerns, always_ask=True, is_outside=_is_outside(action, policy))

    is_preapproved = action.hook == "allow" or bool(action.sandbox)
    verdict = Allow() if is_preapproved else _decide_by_allow_rules(action, policy)
    if not action.until_saved:
        return verdict
    # The command would run on old code, which the user must hear whatever the rules say.
    if isinstance(verdict, Ask):
        return replace(verdict, always_ask=True)
    return Ask(always_ask=True, only_until_saved=True)


def _decide_attachment(action: Action, policy: Policy) -> Verdict:
    """An attachment needs no rule, since the user chose it.

    A mention may have been pasted, and an import may be someone else's, so those must stay in bounds.
    """
    if any(policy.bounds.is_secret(path) for path in action.paths):
        return Refuse("It is a secret file.")
    if policy.allow_all:
        return Allow()
    is_foreign_import = action.origin == "import" and not all(map(policy.bounds.in_project, action.paths))
    if action.origin == "mention" or is_foreign_import:
        concerns = _concerns(action, policy)
        if concerns:
            return Ask(concerns=concerns, always_ask=True, is_outside=_is_outside(action, policy))
    return Allow()


def _is_outside(action: Action, policy: Policy) -> bool:
    bounds = policy.bounds
    return any(not bounds.contains(path) and not bounds.is_secret(path) for path in action.paths)


def _refusal_by_deny_rules(action: Action, policy: Policy) -> Refuse | None:
    if action.command and policy.settings.deny_commands:
        command_rule = command_rules.denied_by(action.command, policy.settings.deny_commands)
        if command_rule:
            reason = f"The deny_commands setting forbids `{command_rule}`."
            return Refuse(reason, "Do not work around it: go on without it.")
    paths = tuple(map(policy.bounds.in_original, action.paths))
    rule = denying_rule(policy.bounds.deny_rules, replace(action, paths=paths))
    if rule:
        return Refuse(f"The rule `{rule.text}` in {rule.source} forbids this.", "Do not work around it.")
    return None


def _refusal_by_mode(action: Action, policy: Policy) -> Refuse | None:
    if policy.mode == "act":
        return None
    if action.effect == "edit":
        return Refuse("Plan mode refuses edits.", "Answer with your plan; the user can then let you act.")
    if action.effect == "command" and not _is_allowed_in_plan_mode(action, policy):
        advice = "Use the reading tools, `ls` or `git diff`, then give your plan."
        return Refuse("Plan mode refuses this command.", advice)
    reads_resource = action.mcp is not None and action.mcp.tool is None
    if action.effect == "mcp" and not reads_resource:
        return Refuse("Plan mode refuses MCP tools, which may change things.", "Answer with your plan.")
    return None


def _is_allowed_in_plan_mode(action: Action, policy: Policy) -> bool:
    line = action.command
    rules = policy.settings.allow_commands
    if action.sandbox == "reads" or action.is_language_server or _rules_allow(rules, line, policy):
        return True
    return _is_parsable(line) and command_rules.only_reads(line, rules, policy.files.root)


def _concerns(action: Action, policy: Policy) -> tuple[str, ...]:
    """Return a sentence for each path or host that only the user can allow, such as a secret file."""
    if action.site and action.site.private_port is not None:
        return (f"{one_line(action.site.host)} is on this machine or a private network.",)
    sentences = []
    for path in dict.fromkeys(action.paths):
        concern = policy.bounds.concern(path, writing=action.effect == "edit")
        if concern:
            sentences.append(f"{one_line(policy.files.label(path), 1000)} {concern}.")
    return tuple(sentences)


def _decide_by_allow_rules(action: Action, policy: Policy) -> Allow | Ask:
    assert action.effect
    if action.effect in policy.settings.auto_approve:
        return Allow()
    if action.effect == "edit" and action.paths and all(map(policy.bounds.is_in_worktree, action.paths)):
        return Allow()  # It touches nothing of the user's.
    if action.effect == "command":
        return _decide_command(action.command, policy)
    if action.effect == "mcp":
        return _decide_mcp(action.mcp, policy) if action.mcp else Ask()
    if action.query:
        return _ask_unless_granted("web_search", "web searches", policy)
    if action.site:
        return _ask_unless_granted(
            f"web:{action.site.host}", f"pages from {one_line(action.site.host)}", policy
        )
    return _ask_unless_granted(action.effect, f"all {action.effect}s", policy)


def _decide_command(line: str, policy: Policy) -> Allow | Ask:
    granted = [rule.removeprefix(_COMMAND_RULE) for rule in policy.granted if rule.startswith(_COMMAND_RULE)]
    allowed = [*policy.settings.allow_commands, *granted]
    if _rules_allow(allowed, line, policy):
        return Allow()
    if not _is_parsable(line):
        return Ask()
    prefixes = command_rules.rules_to_allow(line, allowed, policy.files.root)
    new_rules = tuple(_COMMAND_RULE + prefix for prefix in prefixes)
    return Ask(new_rules, " and ".join(f"`{literal(prefix)}`" for prefix in prefixes))


def _decide_mcp(target: McpTarget, policy: Policy) -> Allow | Ask:
    if target.auto_approved:
        return Allow()
    server_rule = f"mcp:{quote(target.server, safe='')}"
    if target.tool is None:
        return _ask_unless_granted(server_rule, f"reading the resources of {one_line(target.server)}", policy)
    name = one_line(f"{target.server}: {target.tool}")
    return _ask_unless_granted(f"{server_rule}/{target.tool}", f"the MCP tool {name}", policy)


def _ask_unless_granted(rule: str, wording: str, policy: Policy) -> Allow | Ask:
    return Allow() if rule in policy.granted else Ask((rule,), wording)


def _rules_allow(rules: Sequence[str], line: str, policy: Policy) -> bool:
    return bool(rules) and _is_parsable(line) and command_rules.is_allowed(line, rules, policy.files.root)


def _is_parsable(line: str) -> bool:
    """Command rules know only the POSIX shell's syntax."""
    return bool(line) and find_shell().name != "PowerShell"
