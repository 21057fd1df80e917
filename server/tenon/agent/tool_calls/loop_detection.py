"""Notices a model that gets nowhere: its calls keep failing, or keep giving what it already has."""

import json
from collections import Counter
from dataclasses import replace

from tenon.core.messages import ToolCall
from tenon.core.results import ToolOutcome

SAME_FAILURES = 3
ANY_FAILURES = 8
REPEATS_TOLD, REPEATS_STOPPED = 3, 8
_EMPTY = object()
_COMMENTARY = object()


class LoopDetector:
    def __init__(self) -> None:
        self._failures: list[object] = []  # in a row
        self._known: set[int] = set()  # calls with their results
        self._repeats = Counter[int]()  # since anything new came

    def judge(self, call: ToolCall, result: ToolOutcome) -> ToolOutcome:
        """Gives the result, with a word to the model if it repeats itself."""
        if not result.is_error:
            self._failures.clear()
        elif not result.not_model_error:
            self._failures.append((call.name, call.arguments))
        if result.waiting:
            return result
        key = hash(
            (call.name, json.dumps(call.arguments, sort_keys=True), result.whole, result.text, result.images)
        )
        if key not in self._known:
            self._known.add(key)
            self._repeats.clear()
        self._repeats[key] += 1
        if self._repeats[key] < REPEATS_TOLD:
            return result
        told = f"[This repeats a call, with the same result {self._repeats[key]} times. Try another way.]"
        return replace(result, text=f"{result.text}\n{told}")

    def note_empty_reply(self) -> None:
        self._failures.append(_EMPTY)

    def note_cut_reply(self) -> None:
        self._failures.append(object())

    def note_commentary(self) -> None:
        self._failures.append(_COMMENTARY)

    def note_message(self) -> None:
        """The user may well ask for the same again."""
        self._repeats.clear()

    def why_stuck(self) -> str:
        failures = self._failures
        if len(failures) >= SAME_FAILURES and all(one == failures[-1] for one in failures[-SAME_FAILURES:]):
            if failures[-1] is _COMMENTARY:
                return f"the model only said what it would do, {SAME_FAILURES} times in a row"
            what = "the reply was empty" if failures[-1] is _EMPTY else "the same call failed"
            return f"{what} {SAME_FAILURES} times in a row"
        if len(failures) >= ANY_FAILURES:
            return f"{len(failures)} calls failed in a row"
        most = max(self._repeats.values(), default=0)
        return f"the same call gave the same result {most} times" if most >= REPEATS_STOPPED else ""
