"""Neighbouring edits of one reply as one change, so that the user is asked once."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.agent.tool_calls.pipeline import CANNOT_REWRITE, ToolPipeline, caught
from tenon.core.errors import NotAllowed, ToolError
from tenon.core.messages import ToolCall
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action
from tenon.policy.decide import Ask
from tenon.policy.hooks.hooks import ValidatedToolCall
from tenon.tools.actions.edits import prepare_edit
from tenon.tools.actions.previews import preview_of
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import Edit, TextChange


@dataclass(frozen=True)
class _Part:
    use: ValidatedToolCall
    action: Action
    change: TextChange
    note: str


class JointReview:
    def __init__(self, pipeline: ToolPipeline, context: ToolContext) -> None:
        self._pipeline = pipeline
        self._context = context

    async def takes(self, call: ToolCall) -> bool:
        """Only an edit that would be asked about in the usual way. A secret file, say, gets a look alone."""
        with contextlib.suppress(ToolError):
            verdict = await self._pipeline.gate.verdict(self._pipeline.declare(call, self._context)[2])
            return isinstance(verdict, Ask) and not verdict.always_ask
        return False

    async def run(self, calls: Sequence[ToolCall]) -> list[ToolOutcome]:
        """A call that fails leaves the others to be reviewed."""
        trial = replace(self._context, seen=self._context.seen.draft())
        changes: dict[Path, TextChange] = {}
        tried = [await caught(call, self._try(call, trial, changes)) for call in calls]
        parts = [one for one in tried if isinstance(one, _Part)]
        done = await caught(calls[0], self._review(parts, changes)) if parts else []
        results = iter([done] * len(parts) if isinstance(done, ToolOutcome) else done)
        return [one if isinstance(one, ToolOutcome) else next(results) for one in tried]

    async def _try(self, call: ToolCall, trial: ToolContext, changes: dict[Path, TextChange]) -> _Part:
        """Each edit starts from what those before it make of the file."""
        pipeline = self._pipeline
        tool, args, action = pipeline.declare(call, trial)
        edit = await tool.run(args, trial)
        assert isinstance(edit, Edit)
        (change,) = edit.changes
        if (earlier := changes.get(change.path)) and change.base != earlier.text:
            raise ToolError(
                "Nothing was changed: it does not fit the earlier edit of this file.", advice="Send it again."
            )
        await preview_of(
            self._context, change := replace(change, base=(earlier or change).base), itertools.count()
        )
        use = ValidatedToolCall(call.id, call.name, vars(args))
        action, said = await pipeline.hooks.before(use, action)
        if action.hook == "deny" or said.new_input:
            raise NotAllowed(action.hook_reason or CANNOT_REWRITE)
        changes[change.path] = change
        trial.seen.wrote(change.path, change.text, whole=change.whole)
        return _Part(use, action, change, "\n".join(filter(None, [edit.note, said.context])))

    async def _review(self, parts: list[_Part], changes: dict[Path, TextChange]) -> list[ToolOutcome]:
        pipeline, by_file = self._pipeline, dict[Path, ToolOutcome]()
        edit = Edit(tuple(changes.values()))
        prepared = await prepare_edit(edit, pipeline.task, self._context, pipeline.diagnostics, by_file)
        verdicts = {part.action.hook for part in parts}
        action = replace(
            prepared.action,
            paths=tuple(path for part in parts for path in part.action.paths),
            hook="ask" if "ask" in verdicts else "allow" if verdicts == {"allow"} else "",
            warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.action.warnings)),
        )
        answer = await pipeline.gate.permit(action, parts[0].use.call_id)
        await prepared.perform(answer)
        results = []
        for part in parts:
            result = by_file[part.change.path]
            if part.change is not changes[part.change.path]:
                result = replace(result, text="See the result of this file's last edit.", summary="", diff="")
            heard = "" if result.is_error else await pipeline.hooks.after(part.use, part.action, result)
            reason = f"The user says: {answer.reason}" if answer.reason and part is parts[-1] else ""
            results.append(replace(result, remark="\n".join(filter(None, [part.note, heard, reason]))))
        return results
