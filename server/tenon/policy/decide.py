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


@dataclass(frozen=True)
class Allow:
    pass


@dataclass(frozen=True)
class Ask:
    rules: tuple[str, ...] = ()  # what `Always` would add
    always: str = ""  # those rules, for the user
    concerns: tuple[str, ...] = ()  # sentences on the paths that no rule can cover
    always_ask: bool = False  # even `--yes` would not do
    only_until_saved: bool = False


@dataclass(frozen=True)
class Refuse:
    reason: str
    advice: str = ""  # for the model alone

    def error(self) -> NotAllowed:
        return NotAllowed(self.reason, advice=self.advice)


Verdict = Allow | Ask | Refuse


def decide(action: Action, policy: Policy) -> Verdict:
    """Parses a command line, which can take a while."""
    if action.hook == "deny":
        return Refuse(action.hook_reason)
    if action.effect is None:
        return Allow()
    if action.origin != "model":
        return _for_attachment(action, policy)
    if refusal := _by_deny_rules(action, policy) or _by_mode(action, policy):
        return refusal
    if concerns := _concerns(action, policy):
        return Ask(concerns=concerns, always_ask=True)
    if action.hook == "ask":
        return Ask(always_ask=True)
    if action.always_ask:
        return Ask(always_ask=True)  # It offers no rule, since none would spare this question.
    verdict = Allow() if action.hook == "allow" or action.sandbox else _by_standing_rules(action, policy)
    if action.until_saved:
        if isinstance(verdict, Ask):
            return replace(verdict, always_ask=True)
        return Ask(always_ask=True, only_until_saved=True)
    return verdict


def _for_attachment(action: Action, policy: Policy) -> Verdict:
    """The user chose it, so no rule is needed. A mention may have been pasted, and so must stay in bounds."""
    if any(map(policy.bounds.is_secret, action.paths)):
        return Refuse("It is a secret file.")
    is_foreign = action.origin == "import" and not all(map(policy.bounds.in_project, action.paths))
    if (action.origin == "mention" or is_foreign) and (concerns := _concerns(action, policy)):
        return Ask(concerns=concerns, always_ask=True)
    return Allow()


def _by_deny_rules(action: Action, policy: Policy) -> Refuse | None:
    denied = policy.settings.deny_commands
    if action.command and denied and (rule := command_rules.denied_by(action.command, denied)):
        return Refuse(
            f"The deny_commands setting forbids `{rule}`.", "Do not work around it: go on without it."
        )
    if found := denying_rule(policy.bounds.deny_rules, action):
        return Refuse(f"The rule `{found.text}` in {found.source} forbids this.", "Do not work around it.")
    return None


def _by_mode(action: Action, policy: Policy) -> Refuse | None:
    if policy.mode == "act":
        return None
    if action.effect == "edit":
        return Refuse("Plan mode refuses edits.", "Answer with your plan; the user can then let you act.")
    if action.effect == "command" and action.sandbox != "reads" and not _suits_a_plan(action.command, policy):
        return Refuse(
            "Plan mode refuses this command.",
            "Use the reading tools, `ls` or `git diff`, then give your plan.",
        )
    if action.effect == "mcp" and not (action.mcp and action.mcp.tool is None):
        return Refuse("Plan mode refuses MCP tools, which may change things.", "Answer with your plan.")
    return None


def _suits_a_plan(line: str, policy: Policy) -> bool:
    own = policy.settings.allow_commands
    return _allows(own, line, policy) or (
        _is_parsable(line) and command_rules.only_reads(line, own, policy.files.root)
    )


def _concerns(action: Action, policy: Policy) -> tuple[str, ...]:
    found = {path: policy.bounds.concern(path, writing=action.effect == "edit") for path in action.paths}
    if action.site and action.site.private_port is not None:
        return (f"{one_line(action.site.host)} is on this machine or a private network.",)
    return tuple(f"{one_line(policy.files.label(path), 1000)} {why}." for path, why in found.items() if why)


def _by_standing_rules(action: Action, policy: Policy) -> Allow | Ask:
    assert action.effect
    if action.effect in policy.settings.auto_approve:
        return Allow()
    if action.effect == "command":
        return _for_command(action.command, policy)
    if action.site:
        rule = f"web:{action.site.host}"
        return Allow() if rule in policy.granted else Ask((rule,), f"pages from {one_line(action.site.host)}")
    if action.effect == "mcp":
        return _for_mcp(action.mcp, policy) if action.mcp else Ask()
    return Allow() if action.effect in policy.granted else Ask((action.effect,), f"all {action.effect}s")


def _for_command(line: str, policy: Policy) -> Allow | Ask:
    granted = (one.removeprefix(_COMMAND_RULE) for one in policy.granted if one.startswith(_COMMAND_RULE))
    allowed = [*policy.settings.allow_commands, *granted]
    if _allows(allowed, line, policy):
        return Allow()
    words = command_rules.rules_to_allow(line, allowed, policy.files.root) if _is_parsable(line) else ()
    return Ask(
        tuple(_COMMAND_RULE + one for one in words), " and ".join(f"`{literal(one)}`" for one in words)
    )


def _for_mcp(target: McpTarget, policy: Policy) -> Allow | Ask:
    rule = f"mcp:{quote(target.server, safe='')}"
    if target.tool is None:
        wording = f"reading the resources of {one_line(target.server)}"
    else:
        rule, wording = f"{rule}/{target.tool}", f"the MCP tool {one_line(f'{target.server}: {target.tool}')}"
    return Allow() if target.auto_approved or rule in policy.granted else Ask((rule,), wording)


def _allows(rules: Sequence[str], line: str, policy: Policy) -> bool:
    return bool(rules) and _is_parsable(line) and command_rules.is_allowed(line, rules, policy.files.root)


def _is_parsable(line: str) -> bool:
    return bool(line) and find_shell().name != "PowerShell"
