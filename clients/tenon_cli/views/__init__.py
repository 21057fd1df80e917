"""The ways to draw a task's events: on a terminal, as plain text, as JSON."""

import sys

from tenon_cli import streams
from tenon_cli.views.view import EventView


def open_view(*, json: bool = False, whole: bool = False, only_answer: bool = False) -> EventView:
    """Return the view that suits standard output.

    With `whole`, a pipe gets the whole conversation. With `only_answer`, a terminal gets just the answer.
    """
    from tenon_cli.views.plain import AnswerView, JsonView, PlainView

    if json:
        return JsonView(sys.stderr)
    if streams.on_screen() and not only_answer:
        from tenon_cli.views.screen import ScreenView

        return ScreenView()
    return PlainView(sys.stdout) if whole else AnswerView(sys.stderr)
