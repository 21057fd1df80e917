import pytest

from tenon.core.approvals import Answer, Approval
from tenon_cli.asking.dialogs import ask_approval
from tenon_cli.asking.draft import Draft


class Typist:
    def __init__(self, lines):
        self.lines = iter(lines)
        self.draft = Draft()

    async def answer(self, prompt, *, keep):
        return next(self.lines)


@pytest.mark.parametrize(
    ("always", "lines", "answer"),
    [
        ("", ["Yes"], Answer("approve")),
        ("", ["", "y but later", "t", "f", "No, too risky"], Answer("reject", "too risky")),
        ("make test", ["t"], Answer("always_task")),
        ("make test", ["f"], Answer("always_folder")),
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
    draft = Draft()
    draft.press(keys)
    assert draft.take() == text
    assert draft.take() == ""
