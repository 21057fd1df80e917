"""The answers to one approval: for all of it, piece by piece, or after the user has changed it."""

import re
from collections.abc import Awaitable, Callable

from tenon.agent.agent import Agent
from tenon.core.approvals import Approval, ApprovalAnswer, ChangedProposal, ProposedHunk, ProposedText
from tenon.text.diffs import unified_diff
from tenon.text.display import one_line
from tenon.text.line_ends import split_lines, without_line_end
from tenon_cli.chat.input.external_editor import keep_in_file
from tenon_cli.user_input.dialogs import answer_in, choices_for
from tenon_cli.views.chat import ChatView

Edit = Callable[[str, str], Awaitable[str]]  # gets a text and its file's name
_EDIT = re.compile(r"e(?:dit)? *([0-9]{1,4})?")
_CONTEXT = 2  # lines


class ApprovalReview:
    def __init__(self, agent: Agent, view: ChatView, approval: Approval) -> None:
        self._agent, self._view, self.approval = agent, view, approval
        self._texts = {text.path: text for text in agent.proposal(approval.id)}
        self.is_answered = False
        self._changed: dict[str, str] = {}
        self._left: list[tuple[str, ProposedHunk | None]] = []  # None for a file that the user changed
        self._taken: list[tuple[str, ProposedHunk | None]] = []

    @property
    def label(self) -> str:
        return "Apply? " if self._left else "Allow? "

    def choices(self) -> list[str]:
        if self._left:
            return [
                "  [y] yes   [n] no   [b] back to the whole change",
                "  [a] yes to the rest of this file   [d] no to the rest of this file",
            ]
        more = ["[p] pick by hunk or file"] * (len(self._pieces()) > 1)
        if self._texts:
            more.append("[e] edit it first" if len(self._texts) == 1 else "[e N] edit file N first")
        return [*choices_for(self.approval).split("\n"), *["  " + "   ".join(more)] * bool(more)]

    def take(self, line: str) -> bool:
        """False if it is no answer."""
        word = line.lower()
        if self._left:
            return self._pick({"yes": "y", "no": "n"}.get(word, word))
        if word == "p" and len(self._pieces()) > 1:
            self._left, self._taken = self._pieces(), []
            self._show_piece()
        elif answer := answer_in(line, self.approval):
            changed = self._changes(set() if answer.decision == "reject" else set(self._changed))
            self._give(ApprovalAnswer(answer.decision, answer.reason, changed=changed))
        else:
            return False
        return True

    def asks_to_edit(self, line: str) -> bool:
        return bool(self._texts and not self._left and _EDIT.fullmatch(line.lower()))

    async def edit(self, line: str, edit: Edit) -> None:
        paths, found = list(self._texts), _EDIT.fullmatch(line.lower())
        number = int(found[1]) if found and found[1] else 1 if len(paths) == 1 else 0
        if not 0 < number <= len(paths):
            self._view.note("\n".join(f"  e {at}  {one_line(path)}" for at, path in enumerate(paths, 1)), "")
            return
        text = self._texts[paths[number - 1]]
        own = await edit(self._changed.get(text.path, text.after), text.path)
        if own == text.after:
            self._changed.pop(text.path, None)
            self._view.note("The proposal is as it was.")
            return
        self._changed[text.path] = own
        if not self._agent.proposal(self.approval.id):
            self.abandon()
            return
        self._view.present_version(unified_diff(text.path, text.before, own) or "The file stays as it is.")

    def abandon(self) -> None:
        """The user's own versions outlive an approval that is gone."""
        for path, text in self._changed.items():
            self._view.note(
                f"Your version of {path} was not applied. It is in {keep_in_file(text, path)}", ""
            )
        self._changed = {}

    def _pieces(self) -> list[tuple[str, ProposedHunk | None]]:
        return [
            (file.path, hunk)
            for file in self.approval.files
            if file.path in self._texts
            for hunk in ((None,) if file.path in self._changed or not file.hunks else file.hunks)
        ]

    def _pick(self, word: str) -> bool:
        if word == "b":
            self._left = []
            return True
        if word not in ("y", "n", "a", "d"):
            return False
        many = sum(path == self._left[0][0] for path, _ in self._left) if word in "ad" else 1
        self._taken += self._left[:many] if word in "ya" else []
        del self._left[:many]
        self._view.note("  Accepted." if word in "ya" else "  Rejected.")
        if self._left:
            self._show_piece()
        elif self._taken:
            hunks = tuple(hunk.id for _, hunk in self._taken if hunk)
            self._give(
                ApprovalAnswer(
                    "approve", hunks=hunks, changed=self._changes({path for path, _ in self._taken})
                )
            )
        else:
            self._give(ApprovalAnswer("reject"))
        return True

    def _changes(self, paths: set[str]) -> tuple[ChangedProposal, ...]:
        return tuple(ChangedProposal(path, text) for path, text in self._changed.items() if path in paths)

    def _give(self, answer: ApprovalAnswer) -> None:
        if self._agent.answer(self.approval.id, answer) and answer.decision != "reject":
            self._changed = {}
        self.is_answered = True

    def _show_piece(self) -> None:
        (path, hunk), total = self._left[0], len(self._pieces())
        text, place = self._texts[path], f":{hunk.line}" if hunk else ""
        self._view.note(f"\n{one_line(path)}{place} ({total - len(self._left) + 1} of {total})", "bold")
        whole = self._changed.get(path, text.after)
        self._view.show_diff(_in_context(text, hunk) if hunk else unified_diff(path, text.before, whole))


def _in_context(text: ProposedText, hunk: ProposedHunk) -> str:
    lines, start = split_lines(text.before or ""), hunk.line - 1
    end = start + len(hunk.removed)
    return "\n".join(
        [
            *(f" {without_line_end(line)}" for line in lines[max(start - _CONTEXT, 0) : start]),
            *(f"-{line}" for line in hunk.removed),
            *(f"+{line}" for line in hunk.added),
            *(f" {without_line_end(line)}" for line in lines[end : end + _CONTEXT]),
        ]
    )
