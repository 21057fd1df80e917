import sys

from tenon.core.events import StepStarted, TextDelta, ToolFinished, ToolStarted, TurnEnded
from tenon_cli.views.plain import AnswerView


def test_words_before_a_check_are_printed_once(capsys):
    view = AnswerView(sys.stderr)
    for words in ("Tried.", "Done."):
        view.show("task", StepStarted())
        view.show("task", TextDelta(words))
        view.show("task", ToolStarted("check", "check_commands", "Check: true", "command"))
        view.show("task", ToolFinished("check", ok=True, summary=""))
    view.show("task", TurnEnded("done", "Done."))
    printed = capsys.readouterr()
    assert printed.out == "Done.\n"
    assert "Tried." in printed.err and "Done." not in printed.err
