"""Recognises the refusals that come from the user's account, which no other request would get past.

Services disagree on the status for these, and several give no code, so their wording counts too.
"""

import re
from collections.abc import Iterator
from typing import Any

from tenon.config.keys import ApiKey
from tenon.core.errors import Fix, TenonError

WORKSPACE_ID = re.compile(r"wrkspc_[\w-]+", re.ASCII)
WHERE_WORKSPACES_ARE = "The Claude Console lists the ids under Settings, Workspaces. They start with wrkspc_."

_CODE_FIELDS = ("code", "type", "error_code", "reason", "quotaId")
_WORKSPACE = re.compile(r"anthropic-workspace-id|workspace \S+ (?:was )?not found", re.IGNORECASE)
_SPENDING_LIMIT = re.compile(
    r"spend(?:ing)?[ _](?:limit|cap)|specified (?:workspace )?API usage limits|billing[ _]hard[ _]limit"
    r"|key limit exceeded|budget_exceeded|budget has been exceeded",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"insufficient[ _](?:quota|balance|credits?|funds)|balance is too low|credits are depleted"
    r"|(?:no|any|out of) credits|billing_(?:error|not_active|disabled)",
    re.IGNORECASE,
)
_DAILY_QUOTA = re.compile(r"PerDay")  # in the id of one of Google's quotas
_DISABLED = re.compile(
    r"(?:organization|account) (?:has been|is) (?:disabled|deactivated|suspended)|account_deactivated",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"(?:invalid|incorrect|pass a valid)[ _](?:x-)?api[ _-]key|api[ _]key[ _](?:not valid|invalid|expired)",
    re.IGNORECASE,
)


class AccountError(TenonError):
    """The account or its key is at fault, so neither a retry nor a changed request would help."""

    fixes: tuple[Fix, ...] = ("continue", "choose_provider")


class KeyRefusedError(AccountError):
    key_problem = "refused"
    fixes: tuple[Fix, ...] = ("set_key", "continue", "choose_provider")


class AnthropicWorkspaceError(AccountError):
    """Anthropic wants to be told a workspace, or does not accept the one that it was told."""

    fixes: tuple[Fix, ...] = ("open_settings", "continue")


def account_error(url: str, key: ApiKey, status: int, message: str, body: Any) -> AccountError | None:
    """Return the error for a refusal that the account caused, or None for any other."""
    # The rest of the body is not searched, since it may quote the conversation.
    signs = " ".join([message, *_codes(body)])
    detail = f"({status}: {message})"
    if _WORKSPACE.search(signs):
        return AnthropicWorkspaceError(
            f"{url} needs the id of a workspace that the key can use {detail}. "
            f"Set `anthropic_workspace`, or run `tenon setup`. {WHERE_WORKSPACES_ARE}"
        )
    if _SPENDING_LIMIT.search(signs):
        return AccountError(
            f"Your account at {url} has reached its spending cap {detail}. "
            "Raise the cap in the service's billing settings."
        )
    if status == 402 or _NO_CREDIT.search(signs):
        return AccountError(f"Your account at {url} is out of credit {detail}. Top it up.")
    if _DAILY_QUOTA.search(signs):
        return AccountError(
            f"Your account at {url} has used up the day's quota for this model {detail}. "
            "Choose another model, raise the quota, or continue tomorrow."
        ).with_fixes("choose_model", "continue")
    if _DISABLED.search(signs):
        return AccountError(
            f"Your account at {url} is disabled {detail}. "
            f"Ask the service why, or use another key. {key.remedy}"
        ).with_fixes("set_key", "continue", "choose_provider")
    if status in (401, 403) or _BAD_KEY.search(signs):
        problem = "refused the key" if key.secret else "wants a key"
        return KeyRefusedError(f"{url} {problem} {detail}. {key.remedy}")
    return None


def _codes(body: Any) -> Iterator[str]:
    if isinstance(body, list):
        for item in body:
            yield from _codes(item)
    elif isinstance(body, dict):
        for name, value in body.items():
            if name in _CODE_FIELDS and isinstance(value, str):
                yield value
            else:
                yield from _codes(value)
