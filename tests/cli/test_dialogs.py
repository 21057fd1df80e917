import pytest

from tenon.core.approvals import Approval, ApprovalAnswer
from tenon_cli.user_input.dialogs import ask_approval
from tenon_cli.user_input.typeahead import Typeahead


class Typist:
    def __init__(self, lines):
        self.lines = iter(lines)
        self.draft = Typeahead()

    async def answer(self, prompt, *, keep):
        return next(self.lines)


@pytest.mark.parametrize(
    ("always", "lines", "answer"),
    [
        ("", ["Yes"], ApprovalAnswer("approve")),
        ("", ["", "y but later", "t", "f", "No, too risky"], ApprovalAnswer("reject", "too risky")),
        ("make test", ["t"], ApprovalAnswer("always_task")),
        ("make test", ["f"], ApprovalAnswer("always_folder")),
    ],
)
async def test_only_a_clear_answer_counts(always, lines, answer):
    assert (
        await ask_approval(Typist(lines), Approval("a1", "command", "Run: make test", always=always))
        == answer
    )


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ("one\rtwo\n", "one\ntwo"),
        ("one\r\x7f\x7ftwoo\x7f", "one\ntwo"),
        ("one two \x17three", "one three"),
        ("one\rtwo\x15", "one"),
        ("a\x1b[1;5D\x1bOA\x1b\x04\x1b[200~好\x1b[201~", "a好"),
        ("\r \r", ""),
    ],
)
def test_keys_typed_unseen_are_edited_as_a_terminal_would(keys, text):
    draft = Typeahead()
    draft.press(keys)
    assert draft.take() == text
    assert draft.take() == ""
