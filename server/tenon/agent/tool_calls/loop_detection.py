"""Notices a model that gets nowhere: its calls keep failing, or keep giving what it already has."""

import json
from collections import Counter
from dataclasses import replace

from tenon.core.messages import ToolCall
from tenon.core.results import ToolOutcome

_MOST_SAME_FAILURES = 3
_MOST_FAILURES = 8
_REPEATS_BEFORE_WARNING = 3
_MOST_REPEATS = 8

# These stand in the list of failures for replies that made no call.
_EMPTY_REPLY = object()
_COMMENTARY = object()


class LoopDetector:
    def __init__(self) -> None:
        self._failures: list[object] = []  # in a row
        self._seen: set[int] = set()  # the hashes of calls with their results
        self._repeats = Counter[int]()  # by hash, since the last new result

    def observe(self, call: ToolCall, result: ToolOutcome) -> ToolOutcome:
        """Count the call. Return its result, with a warning if the model repeats itself."""
        if not result.is_error:
            self._failures.clear()
        elif not result.not_model_error:
            self._failures.append((call.name, call.arguments))
        if result.waiting:
            return result

        arguments = json.dumps(call.arguments, sort_keys=True)
        key = hash((call.name, arguments, result.full_text, result.text, result.images))
        if key not in self._seen:
            self._seen.add(key)
            self._repeats.clear()
        self._repeats[key] += 1
        if self._repeats[key] < _REPEATS_BEFORE_WARNING:
            return result
        warning = f"[This repeats a call, with the same result {self._repeats[key]} times. Try another way.]"
        return replace(result, text=f"{result.text}\n{warning}")

    def note_empty_reply(self) -> None:
        self._failures.append(_EMPTY_REPLY)

    def note_cut_reply(self) -> None:
        self._failures.append(object())  # It counts as a failure, but never as the same one again.

    def note_commentary(self) -> None:
        self._failures.append(_COMMENTARY)

    def note_message(self) -> None:
        """Forget the repeats, since the user may well ask for the same again."""
        self._repeats.clear()

    def why_stuck(self) -> str:
        """Return why the turn should stop, or an empty string if it may go on."""
        latest = self._failures[-_MOST_SAME_FAILURES:]
        if len(latest) == _MOST_SAME_FAILURES and all(failure == latest[-1] for failure in latest):
            if latest[-1] is _COMMENTARY:
                return f"the model only said what it would do, {_MOST_SAME_FAILURES} times in a row"
            what = "the reply was empty" if latest[-1] is _EMPTY_REPLY else "the same call failed"
            return f"{what} {_MOST_SAME_FAILURES} times in a row"
        if len(self._failures) >= _MOST_FAILURES:
            return f"{len(self._failures)} calls failed in a row"
        repeats = max(self._repeats.values(), default=0)
        if repeats >= _MOST_REPEATS:
            return f"the same call gave the same result {repeats} times"
        return ""
