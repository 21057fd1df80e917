"""What the model is shown, within a budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from tenon.core.messages import Message, Text
from tenon.models.model import ModelRequest

MAX_TOKENS = 256  # of a reply

# In characters. Together they are some 3,500 tokens, and they shrink for a model whose window is smaller.
_BEFORE = 5000
_AFTER = 2000
_SIGNATURES = 2500
_EDITS = 1000
_TASK = 500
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
    """All that may be shown. No secret file is in it, and `redact_context` takes out secret values."""

    label: str
    language: str
    before: str
    after: str
    signatures: Sequence[tuple[str, str]] = ()  # label and text; the nearest name's first
    edits: Sequence[tuple[str, str, str]] = ()  # label, old and new; oldest first
    task: str = ""

    def lines_before(self, characters: int) -> str:
        """Return the end of `before`, from the start of a line if it holds one."""
        end = self.before[-characters:]
        if len(end) == len(self.before):
            return end
        return end.partition("\n")[2] or end


def chat_request(context: CompletionContext, window: int | None) -> ModelRequest:
    notes, before, after = within_budget(context, window)
    file = f'<file path="{context.label}" language="{context.language}">\n{before}<CURSOR>{after}\n</file>'
    message = Message("user", (Text("\n\n".join([*notes, file])),))
    return ModelRequest(_SYSTEM, [message], max_tokens=MAX_TOKENS, quick=True, keeps_effort=True)


def prefix_and_suffix(context: CompletionContext, window: int | None) -> tuple[str, str]:
    """A fill-in-the-middle model reads only code, so the rest goes before it as comments."""
    notes, before, after = within_budget(context, window)
    mark = _COMMENT_MARKS.get(context.language, "//")
    lines = "\n\n".join([*notes, f"File: {context.label}"]).split("\n")
    return "".join(f"{mark} {line}\n" for line in lines) + before, after


def within_budget(context: CompletionContext, window: int | None) -> tuple[list[str], str, str]:
    """Return the notes for the model, and the text before and after the cursor, cut to fit the window."""
    share = min(1.0, ((window or _FULL_WINDOW) - 2 * MAX_TOKENS) / (_FULL_WINDOW - 2 * MAX_TOKENS))
    before = context.lines_before(int(_BEFORE * share))
    after = context.after[: int(_AFTER * share)]
    if len(after) < len(context.after):
        after = after[: after.rfind("\n") + 1] or after
    before = before.replace("\r\n", "\n")
    after = after.replace("\r\n", "\n")

    notes = [f"The user's current task:\n{context.task[: int(_TASK * share)]}"] if context.task else []
    notes += _signature_notes(context.signatures, before + after, int(_SIGNATURES * share))
    edits = [_diff(*edit) for edit in context.edits]
    while sum(map(len, edits)) > _EDITS * share:
        del edits[0]
    return notes + edits, before, after


def _signature_notes(signatures: Sequence[tuple[str, str]], shown: str, budget: int) -> list[str]:
    """Return a note for each file, with those of its signatures that fit and are not shown anyway."""
    by_label: dict[str, list[str]] = {}
    for label, signature in signatures:
        first_line = signature.partition("\n")[0]
        cost = len(signature) + len(label)
        if cost <= budget and first_line not in shown:
            budget -= cost
            shown += f"\n{signature}"
            by_label.setdefault(label, []).append(signature)
    return ["\n".join([f"Defined in {label}:", *texts]) for label, texts in by_label.items()]


def _diff(label: str, old: str, new: str) -> str:
    removed = [f"-{line}" for line in old.splitlines()]
    added = [f"+{line}" for line in new.splitlines()]
    return "\n".join([f"A recent edit in {label}:", *removed, *added])
