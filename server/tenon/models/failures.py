"""A service's refusals, put so that the user knows what to do."""

import email.utils
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tenon.config.keys import ApiKey
from tenon.core.errors import TenonError
from tenon.models.account_errors import account_error
from tenon.models.model import ContextOverflowError, RequestRejectedError, TransientModelError
from tenon.text.display import one_line

STALLED_AFTER = 180.0  # seconds without a byte
LOCAL_STALLED_AFTER = 1800.0  # a model on this machine's CPU is silent while it reads a long prompt

_OVERFLOW = re.compile(
    r"(?:prompt|input) is too long|maximum (?:context|prompt|model) length|context_length_exceeded"
    r"|exceed_context_size|exceed\w* (?:[\w']+ ){0,3}context (?:limit|window|size|length)"
    r"|context size has been exceeded|greater than the context length|input token count.{0,30} exceeds"
    r"|when context (?:the )?overflows|cannot truncate prompt",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:tokens > |\+ \d+ > |'n_ctx': |context size \(|(?:context|prompt|model) length (?:is|of) (?:only )?"
    r"|n_ctx: |n_ctx \(|configured limit of |tokens allowed \()(\d[\d,]{2,})"
)
_RETRY_DELAY = re.compile(r"""retryDelay['"]: ?['"](\d+(?:\.\d+)?)s""")  # Google's, in the error's details


def stall_timeout(host: str) -> float:
    return LOCAL_STALLED_AFTER if host in ("localhost", "127.0.0.1", "::1") else STALLED_AFTER


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: ApiKey

    def refusal(self, status: int, body: Any, headers: Mapping[str, str]) -> TenonError:
        reason = one_line(_message(body), 400).rstrip(".")
        whole = str(body)
        error = account_error(self.url, self.key, status, reason, body)
        if error:
            return error
        if status == 413 or (status != 429 and _OVERFLOW.search(whole)):
            stated = _WINDOW.search(whole)
            window = int(stated[1].replace(",", "")) if stated else None
            return ContextOverflowError(
                f"The request is too long for `{self.model}` ({status}: {reason}).", window
            )
        if status in (408, 409, 429) or status >= 500:
            state = "is limiting requests" if status == 429 else "is busy or failing"
            return TransientModelError(
                f"The model service {state} ({status}: {reason}).", wait=_retry_after(headers, whole)
            )
        if status == 404:
            problem = f"does not know the model `{self.model}`" if self.model else "was given no model's name"
            return TenonError(
                f"{self.url} {problem} ({status}: {reason}). Check the `model` and `base_url` settings."
            ).with_fixes("choose_model", "continue", "choose_provider")
        return RequestRejectedError(f"{self.url} refused the request ({status}: {reason}).")

    def unreachable(self, error: BaseException) -> TransientModelError:
        return TransientModelError(
            f"Cannot reach {self.url} ({_cause(error)}).",
            "Check the network and `base_url`, and that the service is running.",
            attempts=4,
        ).with_fixes("choose_provider", "continue")

    def interrupted(self, error: BaseException | None = None) -> TransientModelError:
        cause = _cause(error) if error else "the stream ended early"
        return TransientModelError(f"The reply broke off ({cause}).")

    def no_stream(self) -> TenonError:
        problem = f"{self.url} did not answer like a model service. Check `base_url` and `provider`."
        return TenonError(problem).with_fixes("choose_provider", "continue")


def _message(body: Any) -> str:
    if isinstance(body, list) and len(body) == 1:
        return _message(body[0])
    if isinstance(body, dict):
        # OpenRouter's own message is only "Provider returned error".
        metadata = body.get("metadata")
        if isinstance(metadata, dict) and metadata.get("raw"):
            return _message(metadata["raw"])
        inner = body.get("error") or body.get("message") or body.get("detail")
        return _message(inner) if inner else str(body)
    return str(body)


def _cause(error: BaseException) -> str:
    error = error.__cause__ or error
    return one_line(str(error) or type(error).__name__).rstrip(".")


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    delay = _RETRY_DELAY.search(body)
    value = delay[1] if delay else headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        date = email.utils.parsedate_tz(value)
        seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
    return max(seconds, 0) if math.isfinite(seconds) else None
