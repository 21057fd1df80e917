"""Goes through a task's result in the terminal, one hunk at a time."""

import re
from typing import TYPE_CHECKING, Self

from tenon.core.errors import UsageError
from tenon.core.reviews import Review, ReviewFile, ReviewHunk, Verdict, VerdictRequest, next_undecided
from tenon.text.display import count, one_line
from tenon_cli.views.view import EventView

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent

_ANSWER = re.compile(r"(?is)(?P<key>[adsbuq]|y|yes|n|no)|(?P<verb>n|no|c)\s+(?P<text>.+)")
_STATUS: dict[Verdict | None, str] = {"accepted": "kept", "rejected": "reverted", None: "undecided"}


class ResultWalk:
    """The verdicts are the server's. This knows only which hunk is on show."""

    def __init__(self, agent: "TerminalAgent", view: EventView, review: Review) -> None:
        self._agent = agent
        self._view = view
        self._review = review
        self.task_id = review.task_id
        self.is_paused = False  # while the task works on a comment
        self.is_over = False
        self._hunk_id = next_undecided(review)  # None when the summary is on show
        self._judged: list[list[int]] = []  # the hunks of each answer, to take it back

    @classmethod
    async def begin(cls, agent: "TerminalAgent", view: EventView, task_id: str | None) -> Self:
        if task_id is None:
            raise UsageError("This task has changed nothing yet.")
        return cls(agent, view, await agent.open_review(task_id))

    @property
    def label(self) -> str:
        return "Keep? " if self._hunk_id else "Done? "

    def choices(self) -> list[str]:
        if self._hunk_id is None:
            return ["  [y] leave the review   [b] back   [u] take back the last answer"]
        return [
            "  [y] keep   [n] revert   [n REASON] revert, and say why   [c TEXT] comment",
            "  [a] keep the rest of this file   [d] revert the rest of this file",
            "  [s] skip   [b] back   [u] take back the last answer   [q] leave the review",
        ]

    def is_answer(self, line: str) -> bool:
        if self._hunk_id is None:
            return line.lower() in ("y", "yes", "b", "u", "q")
        return bool(_ANSWER.fullmatch(line))

    async def take(self, line: str) -> None:
        """Act on an answer, and show what comes next."""
        answer = _ANSWER.fullmatch(line)
        assert answer
        key = (answer["key"] or answer["verb"])[0].lower()
        if key == "q" or (key == "y" and self._hunk_id is None):
            self.end()
        elif key == "c":
            await self._comment(answer["text"])
        else:
            try:
                await self._act(key, answer["text"] or "")
            except UsageError as error:
                self._view.tell(f"  {error}", "yellow")
            await self.show()

    async def show(self) -> None:
        """Show the hunk that the walk is at, as it is now. If it has gone, show the first undecided one."""
        self._review = await self._agent.open_review(self.task_id)
        self.is_paused = False
        if self._hunk_id not in self._ids():
            self._hunk_id = next_undecided(self._review)
        if self._hunk_id is None:
            self._view.note(f"\nNo hunk is undecided: {self._tally()}.", "bold")
            return
        file, hunk = self._current()
        status = _STATUS[hunk.verdict] if hunk.verdict else ""
        details = ", ".join(filter(None, [f"{hunk.number} of {len(self._ids())}", hunk.note, status]))
        place = f"{file.path}:{hunk.line}" if hunk.diff else file.path
        self._view.note("\n" + one_line(f"{place} ({details})", 1000), "bold")
        if hunk.diff:
            self._view.show_diff(hunk.diff)
        if hunk.touched and hunk.verdict != "rejected":
            self._view.tell("  You have changed this since. Your lines stay, whatever you answer.", "yellow")

    def end(self) -> None:
        self.is_over = True
        self._agent.close_review(self._review.id)
        self._view.tell(f"The review is closed: {self._tally()}.", "")

    async def _act(self, key: str, reason: str) -> None:
        ids = self._ids()
        index = ids.index(self._hunk_id) if self._hunk_id else len(ids)
        if key == "s":
            self._hunk_id = ids[(index + 1) % len(ids)]
        elif key == "b":
            self._hunk_id = ids[index - 1] if ids else None
        elif key == "u":
            await self._take_back()
        else:
            await self._judge("accepted" if key in "ya" else "rejected", reason, whole_file=key in "ad")

    async def _judge(self, verdict: Verdict, reason: str, *, whole_file: bool) -> None:
        file, hunk = self._current()
        # The hunks are named one by one, so that none which the task has made since is judged unseen.
        others = [other.id for other in file.hunks if other.verdict is None and other is not hunk]
        judged: list[int] = []
        try:
            for hunk_id in [hunk.id, *others] if whole_file else [hunk.id]:
                self._hunk_id = hunk_id
                decided = await self._agent.judge(
                    self._review.id, VerdictRequest(verdict, hunk_id, None, reason)
                )
                judged.append(hunk_id)
                self._hunk_id = decided.next
        finally:
            if judged:
                self._judged.append(judged)
                self._view.note(f"  {_STATUS[verdict].capitalize()} {count(len(judged), 'hunk')}.")

    async def _take_back(self) -> None:
        if not self._judged:
            raise UsageError("There is no answer to take back.")
        for hunk_id in reversed(self._judged.pop()):
            await self._agent.judge(self._review.id, VerdictRequest(None, hunk_id))
            self._hunk_id = hunk_id
        self._view.note("  Taken back.")

    async def _comment(self, text: str) -> None:
        _, hunk = self._current()
        self.is_paused = True
        self._view.tell("  The review goes on when the task has answered.")
        try:
            await self._agent.comment(self._review.id, hunk.id, text)
        except UsageError:
            await self.show()
            raise

    def _ids(self) -> list[int]:
        return [hunk.id for file in self._review.files for hunk in file.hunks]

    def _current(self) -> tuple[ReviewFile, ReviewHunk]:
        pairs = ((file, hunk) for file in self._review.files for hunk in file.hunks)
        return next((file, hunk) for file, hunk in pairs if hunk.id == self._hunk_id)

    def _tally(self) -> str:
        verdicts = [hunk.verdict for file in self._review.files for hunk in file.hunks]
        counts = [
            f"{verdicts.count(verdict)} {word}" for verdict, word in _STATUS.items() if verdict in verdicts
        ]
        return ", ".join(counts) or "nothing stands of the task's changes"
