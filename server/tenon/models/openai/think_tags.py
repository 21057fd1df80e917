"""Reasoning that a service leaves at the start of the text, in `<think>` tags."""

from tenon.core.events import TextDelta, ThinkingDelta

_OPEN = "<think>"
_CLOSE = "</think>"


class ThinkSplitter:
    """Splits streamed text into thinking and prose. A tag anywhere but at the start is only text."""

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""

    def feed(self, piece: str) -> list[TextDelta | ThinkingDelta]:
        text = self._held + piece
        self._held = ""
        found: list[TextDelta | ThinkingDelta] = []
        if self._state == "start":
            if text.lstrip().startswith(_OPEN):
                self._state = "thinking"
                text = text.lstrip().removeprefix(_OPEN)
            elif _OPEN.startswith(text.lstrip()) and len(text) < 100:
                self._held = text
                return []
            else:
                self._state = "text"
        if self._state == "thinking":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._state = "after"
            else:
                tag_start = thought.rfind("<")
                if tag_start >= 0 and _CLOSE.startswith(thought[tag_start:]):
                    self._held = thought[tag_start:]
                    thought = thought[:tag_start]
            if thought:
                found.append(ThinkingDelta(thought))
        if self._state == "after":
            text = text.lstrip("\r\n")
            if text:
                self._state = "text"
        if text:
            found.append(TextDelta(text))
        return found

    def finish(self) -> list[TextDelta | ThinkingDelta]:
        held = self._held
        self._held = ""
        if not held:
            return []
        return [ThinkingDelta(held) if self._state == "thinking" else TextDelta(held)]


def split_unopened(text: str) -> tuple[str, str]:
    """Return the reasoning and the rest, where the opening tag was part of the prompt.

    A quoted tag is only text.
    """
    thought, closed, rest = text.partition(_CLOSE)
    is_quoted = _OPEN in thought or thought.count("`") % 2 == 1
    stands_apart = (
        thought.endswith("\n")
        or rest[:1] in ("", "\n", "\r")
        or not (thought.endswith((" ", '"', "'")) or rest[0] == " ")
    )
    if closed and thought and stands_apart and not is_quoted:
        return thought, rest.lstrip("\r\n")
    return "", text
