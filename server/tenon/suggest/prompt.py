"""What the model is shown, within a budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tenon.core.messages import Message, Text
from tenon.models.model import ModelRequest
from tenon.suggest.related_snippets import related

MAX_TOKENS = 256  # of a reply

# In characters. Together they are some 3,500 tokens, and they shrink for a model whose window is smaller.
_BEFORE, _AFTER, _TABS, _EDITS, _TASK = 5000, 2000, 2500, 1000, 500
_FULL_WINDOW = 5000  # tokens

_SYSTEM = """You are the autocomplete of a code editor. <CURSOR> marks the cursor in the file.
Reply with only the text to insert at <CURSOR>: no explanation, no code fence, and nothing that already \
stands before or after it.
In the middle of a line, finish that line. At the start of a body, write the body. Indent further lines as \
the file does. If nothing belongs there, reply with nothing."""

_COMMENT_MARKS = {
    **dict.fromkeys(("lua", "sql", "haskell", "elm"), "--"),
    **dict.fromkeys(("python", "ruby", "sh", "bash", "shellscript", "perl", "r", "toml", "yaml"), "#"),
    **dict.fromkeys(("lisp", "emacs-lisp", "clojure", "scheme"), ";"),
}


@dataclass(frozen=True)
class CompletionContext:
    """All that may be shown. No secret file is in it, and `redacted_scene` takes out secret values."""

    label: str
    language: str
    before: str
    after: str
    tabs: Mapping[str, str] = field(default_factory=dict)  # text by label
    edits: Sequence[tuple[str, str, str]] = ()  # label, old and new; oldest first
    task: str = ""

    def lines_before(self, characters: int) -> str:
        """The end of `before`, from the start of a line if it holds one."""
        end = self.before[-characters:]
        return end if len(end) == len(self.before) else end.partition("\n")[2] or end


def chat_request(scene: CompletionContext, window: int | None) -> ModelRequest:
    notes, before, after = within_budget(scene, window)
    file = f'<file path="{scene.label}" language="{scene.language}">\n{before}<CURSOR>{after}\n</file>'
    message = Message("user", (Text("\n\n".join([*notes, file])),))
    return ModelRequest(_SYSTEM, [message], max_tokens=MAX_TOKENS, quick=True, keeps_effort=True)


def prefix_and_suffix(scene: CompletionContext, window: int | None) -> tuple[str, str]:
    """A fill-in-the-middle model reads only code, so the rest goes before it as comments."""
    notes, before, after = within_budget(scene, window)
    mark = _COMMENT_MARKS.get(scene.language, "//")
    lines = "\n\n".join([*notes, f"File: {scene.label}"]).split("\n")
    return "".join(f"{mark} {line}\n" for line in lines) + before, after


def within_budget(scene: CompletionContext, window: int | None) -> tuple[list[str], str, str]:
    share = min(1.0, ((window or _FULL_WINDOW) - 2 * MAX_TOKENS) / (_FULL_WINDOW - 2 * MAX_TOKENS))
    before, after = scene.lines_before(int(_BEFORE * share)), scene.after[: int(_AFTER * share)]
    if len(after) < len(scene.after):
        after = after[: after.rfind("\n") + 1] or after
    before, after = before.replace("\r\n", "\n"), after.replace("\r\n", "\n")

    notes = [f"The user's current task:\n{scene.task[: int(_TASK * share)]}"] if scene.task else []
    near, line = before[-1000:] + after[:300], before.rpartition("\n")[2]
    passages = related(scene.tabs, near, line, int(_TABS * share))
    notes += [f"From the open file {label}:\n{passage}" for label, passage in passages]
    edits = [_diff(*edit) for edit in scene.edits]
    while sum(map(len, edits)) > _EDITS * share:
        del edits[0]
    return notes + edits, before, after


def _diff(label: str, old: str, new: str) -> str:
    lines = [f"{sign}{line}" for sign, text in (("-", old), ("+", new)) for line in text.splitlines()]
    return "\n".join([f"A recent edit in {label}:", *lines])
