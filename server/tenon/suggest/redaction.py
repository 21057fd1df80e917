"""Takes the secrets out of what a suggestion's request may show."""

from dataclasses import replace
from functools import lru_cache

from tenon.suggest.prompt import CompletionContext
from tenon.text.secrets.redactor import Redactor

_NEAR = 20_000  # characters on each side of the cursor, which is far more than a request shows
_MOST_CHARACTERS = 200_000  # that are read of another file


def redact_context(
    context: CompletionContext, redactor: Redactor, between: str = ""
) -> tuple[CompletionContext, str]:
    """Return the context, and the text between its two sides, without secrets. Call this in a thread."""
    before, between, after = redactor.hide_parts(context.before[-_NEAR:], between, context.after[:_NEAR])
    # An edit within a secret leaves text that is no longer recognised, so such an edit is not shown.
    edits = [edit for edit in context.edits if not any(map(redactor.secrets_in, edit[1:]))]
    hidden = replace(context, before=before, after=after, edits=edits, task=redactor.hide(context.task))
    return hidden, between


def redact_file(text: str, redactor: Redactor) -> str:
    """Return the start of a file without secrets. Call this in a thread."""
    return _hidden_file(text, redactor, redactor.generation)


@lru_cache(32)
def _hidden_file(text: str, redactor: Redactor, generation: int) -> str:
    # The second cut drops any secret that the first has cut in half.
    return redactor.hide(text[: _MOST_CHARACTERS + _NEAR])[:_MOST_CHARACTERS]
