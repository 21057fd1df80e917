"""Where an XML call begins and ends, given that its values are raw text and may hold any tag.

Each look ahead stops at the next tag that could start the same look again, so reading stays linear.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tenon.core.messages import ToolSpec
from tenon.models.xml.tokens import Token, TokenStream, Waiting

_STRINGS = ("old_string", "new_string")
VERBATIM = ("content", "diff", "input", *_STRINGS)
THINKING = ("thinking", "think")
_QUOTES = ("'", '"', "`")


@dataclass(frozen=True)
class ParsedCall:
    name: str
    arguments: dict[str, str]
    fault: str = ""  # why it must not run, as a sentence for the model
    fault_advice: str = ""  # what the model can do about that


CallAndEnd = tuple[ParsedCall, int]  # a call and the index of the token after it


class CallReader:
    def __init__(self, tokens: TokenStream, tools: Sequence[ToolSpec]) -> None:
        self._tokens = tokens
        self._tools = {tool.name for tool in tools}
        self.writing: Token | None = None  # the opening tag of the call that is still open

    def read(self, index: int) -> Waiting[CallAndEnd | None]:
        """Return the call that the opening tag at `index` starts, or None if the tag is prose."""
        tag = yield from self._tokens.at(index)
        if tag.name not in self._tools:
            if tag.starts_line and "_" in tag.name and tag.name.islower():
                return (yield from self._unknown_call(tag.name, index + 1))
            return None
        _, first = yield from self._tokens.after_space(index + 1)
        is_cut = first.kind == "cut" or (first.kind == "end" and tag.starts_line)
        if is_cut or self._is_parameter(first) or first.text == f"</{tag.name}>":
            self.writing = tag
            found = yield from self._call(tag.name, index + 1)
            self.writing = None
            return found
        if tag.starts_line:
            return (yield from self._call_with_bare_text(tag.name, index + 1))
        return None

    def _is_tool(self, token: Token) -> bool:
        return token.kind == "open" and token.name in self._tools

    def _is_parameter(self, token: Token) -> bool:
        return token.kind == "open" and token.name not in self._tools and token.name not in THINKING

    def _call(self, tool: str, index: int) -> Waiting[CallAndEnd]:
        arguments: dict[str, str] = {}
        fault = ""
        advice = ""
        while True:
            index, token = yield from self._tokens.after_space(index)
            if token.text == f"</{tool}>":
                return ParsedCall(tool, arguments, fault, advice), index + 1
            if not self._is_parameter(token):
                fault = f"The call was not run: it never reached </{tool}>."
                advice = "Send the whole call again."
                end = index + 1 if token.kind == "cut" else index
                return ParsedCall(tool, arguments, fault, advice), end
            name = token.name
            stop, closed = yield from self._value_end(tool, name, index + 1)
            if not closed:
                fault = f"The call was not run: it was cut off, or <{name}> was never closed."
                advice = f"Send it again, with </{name}> directly before the next parameter or </{tool}>."
                return ParsedCall(tool, arguments, fault, advice), stop
            if name in arguments:
                fault = f"The call was not run: it has <{name}> twice."
                advice = "Give each parameter once in a call."
            arguments[name] = _value(name, self._tokens.text(index + 1, stop))
            index = stop + 1

    def _value_end(self, tool: str, name: str, index: int) -> Waiting[tuple[int, bool]]:
        """Return the index of the value's closing tag and True, or where to resume and False."""
        tool_open = f"<{tool}>"
        tool_close = f"</{tool}>"
        value_open = f"<{name}>"
        value_close = f"</{name}>"
        examples = 0  # calls of the same tool that are open inside the value, as in a manual
        example_begun = False
        while True:
            index, token = yield from self._tokens.next_of(index, "open", "close")
            if token.kind == "end":
                return index, False
            if token.text == tool_open:
                _, following = yield from self._tokens.after_space(index + 1)
                quoted = self._tokens.text(index - 1, index).endswith(_QUOTES)
                example_begun = following.kind == "open" and (
                    not quoted or (yield from self._tokens.blank_to_line_end(index + 1))
                )
            elif token.text == value_open and example_begun:
                examples += 1
                example_begun = False
            elif token.text == tool_close and (examples or example_begun):
                if not example_begun:
                    examples -= 1
                example_begun = False
            elif token.text == tool_close and name not in VERBATIM:
                _, following = yield from self._tokens.after_space(index + 1)
                if self._is_tool(following):
                    return index + 1, False
            elif token.text == value_close and not examples:
                ends = self._ends_verbatim if name in VERBATIM else self._ends_plain
                if (yield from ends(tool, name, index + 1)):
                    return index, True
            index += 1

    def _ends_plain(self, tool: str, name: str, index: int) -> Waiting[bool]:
        index, token = yield from self._tokens.after_space(index)
        if token.text == f"</{tool}>":
            return not (yield from self._is_quoted(index))
        return token.kind in ("open", "cut", "end")

    def _ends_verbatim(self, tool: str, name: str, index: int) -> Waiting[bool]:
        """Tell whether the value ends here, with only parameters between this tag and the call's end.

        A file may hold the value's closing tag as part of its content.
        """
        _, index, token = yield from self._simple_parameters(index, stop_at=name)
        if token.kind == "open" and {name, token.name} == set(_STRINGS):
            return True  # The other string follows, and holds tags.
        if token.text != f"</{tool}>" or (yield from self._is_quoted(index)):
            return False
        writing = self.writing
        self.writing = None
        closed_again = yield from self._is_closed_again(tool, name, index + 1)
        self.writing = writing
        return not closed_again

    def _is_quoted(self, index: int) -> Waiting[bool]:
        """Tell whether the closing tag at `index` is part of a string in code."""
        following = yield from self._tokens.at(index + 1)
        return following.text.startswith((*_QUOTES, "\\"))

    def _is_closed_again(self, tool: str, name: str, index: int) -> Waiting[bool]:
        """Tell whether both closing tags come again before another call, so the first pair was content."""
        while True:
            index, token = yield from self._tokens.next_of(index, "open", "close")
            if token.kind == "end":
                return False
            if self._is_tool(token):
                _, following = yield from self._tokens.after_space(index + 1)
                if following.kind == "open":
                    return False
            if token.text == f"</{name}>":
                _, stop, last = yield from self._simple_parameters(index + 1, stop_at=name)
                if last.text == f"</{tool}>" and not (yield from self._is_quoted(stop)):
                    return True
            index += 1

    def _simple_parameters(self, index: int, stop_at: str = "") -> Waiting[tuple[dict[str, str], int, Token]]:
        """Return a run of parameters that hold no tags, and the index and token at which it stops."""
        arguments: dict[str, str] = {}
        while True:
            index, token = yield from self._tokens.after_space(index)
            if not self._is_parameter(token) or token.name == stop_at:
                return arguments, index, token
            stop, closing = yield from self._tokens.next_of(index + 1, "open", "close")
            if closing.text != f"</{token.name}>":
                return arguments, index, token
            arguments[token.name] = _value(token.name, self._tokens.text(index + 1, stop))
            index = stop + 1

    def _unknown_call(self, tool: str, index: int) -> Waiting[CallAndEnd | None]:
        arguments, index, token = yield from self._simple_parameters(index)
        if arguments and token.text == f"</{tool}>":
            return ParsedCall(tool, arguments), index + 1
        return None

    def _call_with_bare_text(self, tool: str, index: int) -> Waiting[CallAndEnd | None]:
        while True:
            index, token = yield from self._tokens.next_of(index, "open", "close")
            if token.text == f"</{tool}>":
                fault = f"The call was not run: <{tool}> holds text outside a parameter."
                advice = "Put each value in its parameter's own tags."
                return ParsedCall(tool, {}, fault, advice), index + 1
            if token.kind == "end" or token.name in self._tools:
                return None
            index += 1


def _value(name: str, raw: str) -> str:
    if name not in VERBATIM:
        return raw.strip()
    return raw[2:] if raw.startswith("\r\n") else raw.removeprefix("\n")
