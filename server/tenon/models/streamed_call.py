"""A native tool call, from the JSON that streamed in."""

import json

from tenon.core.messages import ToolCall
from tenon.models.model import CUT_OFF, CUT_OFF_ADVICE

PROGRESS_EVERY = 1000  # characters


def streamed_call(call_id: str, name: str, arguments: str, *, cut_off: bool) -> ToolCall:
    """Parse a call's arguments strictly, since half a call must never run."""
    try:
        parsed = json.loads(arguments if arguments.strip() or cut_off else "{}", strict=False)
        if isinstance(parsed, str) and parsed.lstrip().startswith("{"):  # encoded twice
            parsed = json.loads(parsed, strict=False)
    except (ValueError, RecursionError) as error:
        if cut_off:
            return ToolCall(call_id, name, {}, CUT_OFF, CUT_OFF_ADVICE)
        return ToolCall(
            call_id, name, {}, f"The arguments were not valid JSON ({error}).", "Send the call again."
        )
    if not isinstance(parsed, dict):
        return ToolCall(call_id, name, {}, "The arguments must be a JSON object.", "Send the call again.")
    return ToolCall(call_id, name, parsed)
