"""Takes the secrets out of what a suggestion's request may show."""

from dataclasses import replace
from functools import lru_cache

from tenon.suggest.prompt import CompletionContext
from tenon.suggest.related_snippets import MOST_TABS, READ_OF_A_TAB
from tenon.text.secrets.redactor import Redactor

_NEAR = 20_000  # characters on each side of the cursor, which is far more than a request shows


def redacted_scene(
    scene: CompletionContext, redactor: Redactor, between: str = ""
) -> tuple[CompletionContext, str]:
    """Return the scene, and the text between its `before` and `after`, without secrets. It blocks."""
    before, between, after = redactor.hide_parts(scene.before[-_NEAR:], between, scene.after[:_NEAR])
    tabs = {label: _hidden_tab(text, redactor, redactor.generation) for label, text in scene.tabs.items()}
    # An edit within a secret leaves text that is no longer recognised, so such an edit is not shown.
    edits = [edit for edit in scene.edits if not any(map(redactor.secrets_in, edit[1:]))]
    hidden = replace(
        scene, before=before, after=after, tabs=tabs, edits=edits, task=redactor.hide(scene.task)
    )
    return hidden, between


@lru_cache(MOST_TABS + 4)
def _hidden_tab(text: str, redactor: Redactor, generation: int) -> str:
    return redactor.hide(text[: READ_OF_A_TAB + _NEAR])
