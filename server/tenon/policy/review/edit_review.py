"""Collects the user's verdicts on a waiting edit, and turns them into one answer."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

from tenon.core.approvals import Approval, ApprovalAnswer, ChangedProposal, ProposedText
from tenon.core.errors import UsageError
from tenon.core.reviews import Review, ReviewStatus, VerdictRequest, next_undecided
from tenon.policy.review.file_review import FileReview, HunkReview
from tenon.text.display import one_line
from tenon.workspace.files import Files

_PAUSE = 0.05  # seconds between two reports of where the hunks are, so that fast typing makes few


class EditReview:
    def __init__(
        self,
        task_id: str,
        approval: Approval,
        texts: Sequence[ProposedText],
        files: Files,
        on_change: Callable[[Review], None],
    ) -> None:
        """This compares whole texts, so call it in a thread."""
        self._task_id = task_id
        self._approval = approval
        self._editor = files.editor
        self._on_change = on_change
        self._status: ReviewStatus = "waiting"
        self._reasons: dict[int, str] = {}  # by hunk id

        texts_by_path = {text.path: text for text in texts}
        self._files = [FileReview(file, texts_by_path[file.path], files) for file in approval.files]
        self._files += [FileReview(file, None, files) for file in approval.deleted]
        self._files.sort(key=lambda file: file.path)
        # No id is used twice, so a verdict that was meant for a replaced hunk fits no other.
        self._new_ids = itertools.count(max(hunk.id for hunk in self._hunks()) + 1)

    def state(self) -> Review:
        numbers = itertools.count(1)
        files = tuple(file.state(numbers) for file in self._files)
        approval = self._approval
        return Review(
            approval.id,
            self._task_id,
            approval.title,
            approval.warnings,
            approval.always,
            self._status,
            files,
        )

    def proposal(self) -> tuple[ProposedText, ...]:
        """Return each file's text before the edit, and as an approval would leave it now."""
        return tuple(replace(file.texts, after=file.kept_text()) for file in self._files if file.texts)

    def publish(self) -> None:
        self._on_change(self.state())

    def settle(self, answer: ApprovalAnswer) -> None:
        """End the review, with the verdicts that its answer amounts to."""
        own_paths = {own.path for own in answer.changed}
        for file in self._files:
            for hunk in file.hunks:
                if answer.decision == "reject":
                    hunk.verdict = "rejected"
                elif file.path in own_paths:
                    hunk.verdict = hunk.verdict or "accepted"
                elif answer.hunks is None or hunk.id in answer.hunks:
                    hunk.verdict = "accepted"
                else:
                    hunk.verdict = "rejected"
        self._status = "answered"
        self.publish()

    def withdraw(self) -> None:
        """End the review, unless it has been answered."""
        if self._status == "waiting":
            self._status = "withdrawn"
            self.publish()

    def decide(self, request: VerdictRequest) -> int | None:
        """Record a verdict. Return the id of the next undecided hunk, if there is one."""
        if request.hunk is not None:
            file, hunk = self._find_hunk(request.hunk)
            chosen = [hunk]
            place = f"{file.path}:{file.span_of(hunk).start + 1}"
        else:
            file = self._find_file(request.path or "")
            undecided = [hunk for hunk in file.hunks if hunk.verdict is None]
            chosen = undecided if undecided and request.verdict else file.hunks
            place = file.path

        reason = request.reason.strip()
        for hunk in chosen:
            hunk.verdict = request.verdict
            self._reasons[hunk.id] = f"{place}: {reason}" if reason else ""
        self.publish()
        return next_undecided(self.state(), chosen[0].id)

    def revise(self, path: str, text: str) -> None:
        """Take the user's own version of a file.

        This does not wait for a thread, since an approval that overtook it would write the model's text.
        """
        self._find_file(path).revise(text, self._new_ids)
        self.publish()

    def with_verdicts(self, answer: ApprovalAnswer) -> ApprovalAnswer:
        """Join an answer to the whole edit with what the user has decided about its parts.

        An approval covers every hunk that is not rejected, unless it names the hunks itself.
        """
        if answer.hunks is not None:
            return answer
        reasons = dict.fromkeys([*self._reasons.values(), answer.reason])
        reason = "\n".join(filter(None, reasons))
        kept_files = [file for file in self._files if file.kept_hunks()]
        if answer.decision == "reject" or not (kept_files or answer.changed):
            return ApprovalAnswer("reject", reason)

        changed = {file.path: file.kept_text() for file in kept_files if file.is_revised}
        changed |= {own.path: own.text for own in answer.changed}
        kept_ids = None
        if any(hunk.verdict == "rejected" for hunk in self._hunks()):
            unrevised = [file for file in kept_files if not file.is_revised]
            kept_ids = tuple(hunk.id for file in unrevised for hunk in file.kept_hunks())
        own_versions = tuple(ChangedProposal(path, text) for path, text in changed.items())
        return ApprovalAnswer(answer.decision, reason, kept_ids, own_versions)

    async def place_hunks(self) -> None:
        """Find the hunks again in each buffer that has changed."""
        for file in self._files:
            if file.has_changed():
                await file.place_hunks()

    async def follow_typing(self) -> None:
        """Report where the hunks are after each change to their buffers, until this is cancelled."""
        while True:
            await self._editor.wait_until(lambda: any(file.has_changed() for file in self._files))
            await self.place_hunks()
            if self._status == "waiting":
                self.publish()
            await asyncio.sleep(_PAUSE)

    def _hunks(self) -> list[HunkReview]:
        return [hunk for file in self._files for hunk in file.hunks]

    def _find_hunk(self, hunk_id: int) -> tuple[FileReview, HunkReview]:
        for file in self._files:
            for hunk in file.hunks:
                if hunk.id == hunk_id:
                    return file, hunk
        raise UsageError(f"That edit has no hunk {hunk_id}. It may have been changed, so look at it again.")

    def _find_file(self, path: str) -> FileReview:
        for file in self._files:
            if file.path == path:
                return file
        raise UsageError(f"{one_line(path)} is not a file of that edit. It still waits.")
