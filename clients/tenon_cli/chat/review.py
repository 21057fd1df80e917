"""Takes the answers to one approval: for all of it, piece by piece, or after the user has changed it."""

import re
from collections.abc import Awaitable, Callable

from tenon.core.approvals import Approval, ApprovalAnswer
from tenon.core.reviews import ReviewFile, ReviewHunk, Verdict, VerdictRequest
from tenon.text.display import one_line
from tenon.text.line_ends import split_lines, without_line_end
from tenon_cli.chat.connection import ChatConnection
from tenon_cli.chat.input.external_editor import keep_in_file
from tenon_cli.user_input.dialogs import answer_in, choices_for
from tenon_cli.views.chat import ChatView

OpenEditor = Callable[[str, str], Awaitable[str]]  # gets a text and its file's name
_EDIT = re.compile(r"e(?:dit)? *[0-9]{0,4}")
_YES = ("y", "yes", "a")
_NO = ("n", "no", "d")
_CONTEXT = 2  # lines


class ApprovalReview:
    def __init__(self, connection: ChatConnection, view: ChatView, approval: Approval) -> None:
        self._connection = connection
        self._view = view
        self.approval = approval
        self.is_answered = False
        self._is_picking = False
        self._files: tuple[ReviewFile, ...] = ()  # as of the last answer
        self._own_versions: dict[str, str] = {}  # kept here too, so that they outlive the approval

    @property
    def label(self) -> str:
        return "Apply? " if self._is_picking else "Allow? "

    @property
    def _has_pieces(self) -> bool:
        if self._files:
            return len(self._pieces()) > 1
        return sum(len(file.hunks) for file in (*self.approval.files, *self.approval.deleted)) > 1

    def choices(self) -> list[str]:
        if self._is_picking:
            return [
                "  [y] yes   [n] no   [n REASON] no, and say why   [b] back to the whole change",
                "  [a] yes to the rest of this file   [d] no to the rest of this file",
            ]
        rows = choices_for(self.approval).split("\n")
        more = ["[p] pick by hunk or file"] if self._has_pieces else []
        if self.approval.files:
            more.append("[e] edit it first" if len(self.approval.files) == 1 else "[e N] edit file N first")
        return [*rows, "  " + "   ".join(more)] if more else rows

    def take(self, line: str) -> bool:
        """Act on an entered line. Return False if it is no answer."""
        word = line.lower()
        answer = answer_in(line, self.approval)
        if self._is_picking and word == "b":
            self._clear_verdicts()
            self._is_picking = False
        elif self._is_picking and word in _YES + _NO:
            self._pick("accepted" if word in _YES else "rejected", whole_file=word in ("a", "d"))
        elif self._is_picking and answer and answer.decision == "reject":
            self._pick("rejected", whole_file=False, reason=answer.reason)
        elif not self._is_picking and word == "p" and self._has_pieces:
            self._clear_verdicts()
            self._is_picking = bool(self._undecided())
            if self._is_picking:
                self._show_piece()
        elif not self._is_picking and answer:
            self._answer(answer)
        else:
            return False
        return True

    def asks_to_edit(self, line: str) -> bool:
        return bool(self.approval.files and not self._is_picking and _EDIT.fullmatch(line.lower()))

    async def edit(self, line: str, open_editor: OpenEditor) -> None:
        texts = dict(enumerate(self._connection.agent.proposal(self.approval.id), 1))
        number = re.search("[0-9]+", line)
        default = 1 if len(texts) == 1 else 0
        text = texts.get(int(number[0]) if number else default)
        if text is None:
            self._view.note("\n".join(f"  e {key}  {one_line(text.path)}" for key, text in texts.items()), "")
            return
        own = await open_editor(text.after, text.path)
        if not self._connection.agent.revise(self.approval.id, text.path, own):
            if own != text.after:
                self._own_versions[text.path] = own
            self.abandon()
            return
        self._files = self._current_files()
        file = next((file for file in self._files if file.path == text.path), None)
        if file is None:
            return  # Another window has answered it, with this version.
        if file.revised:
            self._own_versions[file.path] = own
            self._view.present_version(file.diff)
        else:
            self._own_versions.pop(file.path, None)
            self._view.note("The proposal is as it was.")

    def abandon(self) -> None:
        """Save the user's own versions that were not applied."""
        for path, text in self._own_versions.items():
            kept_at = keep_in_file(text, path)
            self._view.note(f"Your version of {path} was not applied. It is in {kept_at}", "")
        self._own_versions = {}

    def _current_files(self) -> tuple[ReviewFile, ...]:
        return next(
            (review.files for review in self._connection.agent.reviews() if review.id == self.approval.id), ()
        )

    def _pieces(self) -> list[tuple[ReviewFile, ReviewHunk]]:
        """List what can be picked. The user's own version of a file is one piece."""
        pieces = []
        for file in self._files:
            hunks = file.hunks[:1] if file.revised else file.hunks
            pieces += [(file, hunk) for hunk in hunks]
        return pieces

    def _next_piece(self) -> tuple[ReviewFile, ReviewHunk]:
        return self._undecided()[0]

    def _undecided(self) -> list[tuple[ReviewFile, ReviewHunk]]:
        return [(file, hunk) for file, hunk in self._pieces() if hunk.verdict is None]

    def _clear_verdicts(self) -> None:
        for file in self._current_files():
            self._connection.agent.decide(self.approval.id, VerdictRequest(None, path=file.path))
        self._files = self._current_files()

    def _pick(self, verdict: Verdict, *, whole_file: bool, reason: str = "") -> None:
        file, hunk = self._next_piece()
        hunk_id = None if whole_file or file.revised else hunk.id
        request = VerdictRequest(verdict, hunk_id, file.path, reason, hold=True)
        decided = self._connection.agent.decide(self.approval.id, request)
        self._files = self._current_files()
        self._view.note(f"  {verdict.capitalize()}.")
        if not decided.accepted or not self._files:
            self.is_answered = True  # Another window was quicker.
        elif decided.next is None or not self._undecided():
            self._is_picking = False
            self._answer(ApprovalAnswer("approve"))
        else:
            self._show_piece()

    def _answer(self, answer: ApprovalAnswer) -> None:
        if self._connection.agent.answer(self.approval.id, answer) and answer.decision != "reject":
            for file in self._files:
                if file.hunks[0].verdict != "rejected":
                    self._own_versions.pop(file.path, None)
        self.is_answered = True

    def _show_piece(self) -> None:
        pieces = self._pieces()
        file, hunk = self._next_piece()
        place = one_line(file.path) if file.revised else f"{one_line(file.path)}:{hunk.line}"
        self._view.note(f"\n{place} ({pieces.index((file, hunk)) + 1} of {len(pieces)})", "bold")
        if file.revised or file.kind != "edit":
            self._view.show_diff(file.diff)
        else:
            texts = {text.path: text.before for text in self._connection.agent.proposal(self.approval.id)}
            self._view.show_diff(_in_context(texts.get(file.path) or "", hunk))
        if hunk.touched:
            self._view.tell("  Your typing touches this hunk, so it cannot be applied.", "yellow")


def _in_context(before: str, hunk: ReviewHunk) -> str:
    lines = split_lines(before)
    start = hunk.proposed_line - 1
    end = start + len(hunk.removed)
    return "\n".join(
        [
            *(f" {without_line_end(line)}" for line in lines[max(start - _CONTEXT, 0) : start]),
            *(f"-{line}" for line in hunk.removed),
            *(f"+{line}" for line in hunk.added),
            *(f" {without_line_end(line)}" for line in lines[end : end + _CONTEXT]),
        ]
    )
