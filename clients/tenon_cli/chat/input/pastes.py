"""A long paste stands in the input as one character, so that no key can damage a part of it."""

from itertools import accumulate

from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.layout.utils import explode_text_fragments

from tenon.text.display import count

_FIRST_MARK = 0x10E000  # in a private-use plane
_MOST_LINES = 5
_MOST_CHARACTERS = 800


class Pastes(Processor):
    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._labels: dict[str, str] = {}

    def fold(self, text: str) -> str:
        """Return what stands in the input for a paste: its text, or one character if it is long."""
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= _MOST_LINES and len(text) <= _MOST_CHARACTERS:
            return text
        mark = chr(_FIRST_MARK + len(self._texts))
        self._texts[ord(mark)] = text
        size = count(lines, "line") if lines > 1 else count(len(text), "character")
        self._labels[mark] = f"[Pasted {size}]"
        return mark

    def unfold(self, text: str) -> str:
        return text.translate(self._texts)

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        if not self._labels:
            return Transformation(transformation_input.fragments)
        shown = [
            ("class:paste", self._labels[char]) if char in self._labels else (style, char)
            for style, char, *_ in explode_text_fragments(transformation_input.fragments)
        ]
        starts = [0, *accumulate(len(text) for _, text in shown)]
        return Transformation(
            [*shown],
            source_to_display=lambda index: starts[min(index, len(shown))],
            display_to_source=lambda index: sum(start <= index for start in starts[1:]),
        )
