"""Joins the edits of neighbouring calls into one `Edit`, so that the user is asked once."""

import itertools
from dataclasses import replace
from pathlib import Path

from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import ToolError
from tenon.core.results import ChangeResult, ToolOutcome
from tenon.policy.action import Action, PreparedAction
from tenon.task.new_diagnostics import NewDiagnostics
from tenon.task.task import Task
from tenon.tools.actions.edits import PreparedEdit, combine_results, prepare_change, prepare_edit
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import Change, Edit, TextChange


class EditBatch:
    """Use `try_out` and `keep` for each call, then `prepare` once, and then perform each call's action."""

    def __init__(self, task: Task, context: ToolContext, diagnostics: NewDiagnostics) -> None:
        # The tools run in this context, where each finds the text that the calls before it would leave.
        self.draft = replace(context, seen=context.seen.draft())
        self._task = task
        self._context = context
        self._diagnostics = diagnostics
        self._tried: list[Change] = []
        self._changes: dict[Path, Change] = {}
        self._prepared: PreparedEdit | None = None
        self._results: dict[Path, ChangeResult] = {}

    async def try_out(self, edit: Edit) -> PreparedAction:
        """Raise `ToolError` if the edit does not fit the files or the earlier edits."""
        changes = [self._joined_with_earlier(change) for change in edit.changes]
        for change in changes:
            await prepare_change(change, self._task, self._context, itertools.count())
        self._tried = changes

        async def perform(answer: ApprovalAnswer) -> ToolOutcome:
            await self._apply_once(answer)
            return combine_results([self._result_of(change) for change in changes], edit.note)

        return PreparedAction(Action("edit", "", edit.paths), perform)

    def keep(self) -> None:
        """Add the edit that was last tried out. This is a step of its own, since a hook may refuse it."""
        for change in self._tried:
            self._changes[change.path] = change
            if isinstance(change, TextChange):
                self.draft.seen.wrote(change.path, change.text, whole=change.whole)

    async def prepare(self) -> Action:
        edit = Edit(tuple(self._changes.values()))
        self._prepared = await prepare_edit(edit, self._task, self._context, self._diagnostics)
        return self._prepared.action()

    def _joined_with_earlier(self, change: Change) -> Change:
        match self._changes.get(change.path), change:
            case None, _:
                return change
            case TextChange() as earlier, TextChange() as later if later.base == earlier.text:
                return replace(later, base=earlier.base)
        reason = "This edit failed: it does not fit the earlier edit of this file."
        raise ToolError(reason, advice="Send it again.")

    async def _apply_once(self, answer: ApprovalAnswer) -> None:
        assert self._prepared
        if not self._results:
            results = await self._prepared.apply(answer)
            self._results = dict(zip(self._changes, results, strict=True))

    def _result_of(self, change: Change) -> ChangeResult:
        result = self._results[change.path]
        if change is self._changes[change.path]:
            return result
        outcome = replace(
            result.outcome, text="See the result of this file's last edit.", summary="", diff=""
        )
        return replace(result, outcome=outcome)
