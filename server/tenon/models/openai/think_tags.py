"""Reasoning that a service leaves at the start of the text, in `<think>` tags."""

from tenon.core.events import TextDelta, ThinkingDelta

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkSplitter:
    """A tag anywhere but at the start is only text."""

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""

    def feed(self, piece: str) -> list[TextDelta | ThinkingDelta]:
        text, self._held = self._held + piece, ""
        found: list[TextDelta | ThinkingDelta] = []
        if self._state == "start":
            if text.lstrip().startswith(_OPEN):
                self._state, text = "thinking", text.lstrip().removeprefix(_OPEN)
            elif _OPEN.startswith(text.lstrip()) and len(text) < 100:
                self._held = text
                return []
            else:
                self._state = "text"
        if self._state == "thinking":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._state = "after"
            elif (at := thought.rfind("<")) >= 0 and _CLOSE.startswith(thought[at:]):
                thought, self._held = thought[:at], thought[at:]
            found += [ThinkingDelta(thought)] if thought else []
        if self._state == "after" and (text := text.lstrip("\r\n")):
            self._state = "text"
        return [*found, TextDelta(text)] if text else found

    def finish(self) -> list[TextDelta | ThinkingDelta]:
        held, self._held = self._held, ""
        return [ThinkingDelta(held) if self._state == "thinking" else TextDelta(held)] if held else []


def split_unopened(text: str) -> tuple[str, str]:
    """The reasoning and the rest, where the opening tag was part of the prompt. A quoted tag is only text."""
    thought, closed, rest = text.partition(_CLOSE)
    is_quoted = _OPEN in thought or thought.count("`") % 2 == 1
    stands_apart = (
        thought.endswith("\n")
        or rest[:1] in ("", "\n", "\r")
        or not (thought.endswith((" ", '"', "'")) or rest[0] == " ")
    )
    return (
        (thought, rest.lstrip("\r\n"))
        if closed and thought and stands_apart and not is_quoted
        else ("", text)
    )
