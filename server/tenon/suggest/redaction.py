"""Takes the secrets out of what a suggestion's request may show."""

from dataclasses import replace
from functools import lru_cache

from tenon.suggest.prompt import CompletionContext
from tenon.suggest.related_snippets import MOST_TABS, TAB_LIMIT
from tenon.text.secrets.redactor import Redactor

_NEAR = 20_000  # characters on each side of the cursor, which is far more than a request shows


def redact_context(
    context: CompletionContext, redactor: Redactor, between: str = ""
) -> tuple[CompletionContext, str]:
    """Return the context, and the text between its two sides, without secrets. Call this in a thread."""
    before, between, after = redactor.hide_parts(context.before[-_NEAR:], between, context.after[:_NEAR])
    tabs = {label: _hidden_tab(text, redactor, redactor.generation) for label, text in context.tabs.items()}
    # An edit within a secret leaves text that is no longer recognised, so such an edit is not shown.
    edits = [edit for edit in context.edits if not any(map(redactor.secrets_in, edit[1:]))]
    hidden = replace(
        context, before=before, after=after, tabs=tabs, edits=edits, task=redactor.hide(context.task)
    )
    return hidden, between


@lru_cache(MOST_TABS + 4)
def _hidden_tab(text: str, redactor: Redactor, generation: int) -> str:
    return redactor.hide(text[: TAB_LIMIT + _NEAR])
