import pytest

from tenon.core.approvals import Answer, Approval
from tenon_cli.asking.dialogs import ask_approval


class Typist:
    def __init__(self, lines):
        self.lines = iter(lines)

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
