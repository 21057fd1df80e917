"""The calls of one reply. They take effect in order, but neighbouring reads and subagents overlap."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, nullcontext
from itertools import groupby
from typing import Any, TypeVar

from tenon.agent.tool_calls.joint_review import JointReview
from tenon.agent.tool_calls.loop_detection import LoopDetector
from tenon.agent.tool_calls.pipeline import ToolPipeline
from tenon.core.cancellation import uninterrupted
from tenon.core.messages import ToolCall
from tenon.core.results import ToolOutcome
from tenon.tools.declaration import ToolContext, ToolFlag

MOST_SUBAGENTS = 4  # at a time
_MOST_READS = 8
_AFTER_HOOK_STOP = "Skipped, since a hook stopped the turn."
_AFTER_FAILED_EDIT = "Skipped, since an edit before it was not applied."
_TOO_EARLY = "An earlier call in this reply failed"

T = TypeVar("T")


class ToolCallScheduler:
    def __init__(self, pipeline: ToolPipeline, context: ToolContext, progress: LoopDetector) -> None:
        self._pipeline = pipeline
        self._context = context
        self._progress = progress
        self._failed: set[str | None] = set()  # the effects of the calls that did
        self._answer: str | None = None

    async def run(self, calls: Sequence[ToolCall]) -> str | None:
        """Gives the answer, if a call ended the turn and none failed."""
        for kind, neighbours in groupby(calls, self._batch_key):
            group = list(neighbours)
            if kind == "read" and len(group) > 1:
                await self._read(group)
            elif kind == "review":
                await self._review(group)
            elif kind == "subagent":
                await self._delegate(group)
            else:
                for call in group:
                    await self._one(call)
        return self._answer

    def _batch_key(self, call: ToolCall) -> str | None:
        tool = self._pipeline.tool(call)
        return "review" if tool and ToolFlag.SHARES_A_REVIEW in tool.flags else self._kind(call)

    def _kind(self, call: ToolCall) -> str | None:
        return (tool.effect or tool.kind) if (tool := self._pipeline.tool(call)) else None

    async def _one(self, call: ToolCall, result: ToolOutcome | None = None) -> None:
        self._pipeline.begin(call)
        result = self._skipped(call) or result
        await self._record(call, result or await self._pipeline.result_of(call, self._context))

    def _skipped(self, call: ToolCall) -> ToolOutcome | None:
        tool = self._pipeline.tool(call)
        if self._pipeline.hooks.stopped:
            return _skip(_AFTER_HOOK_STOP, _AFTER_HOOK_STOP)
        if tool and self._failed and ToolFlag.ENDS_TURN in tool.flags:
            return _skip(f"{_TOO_EARLY}. Look at its result before you finish.", _TOO_EARLY)
        lacks_edit = "edit" in self._failed and self._pipeline.task.mode == "act"
        if tool and lacks_edit and ToolFlag.BUILDS_ON_EDITS in tool.flags:
            return _skip(_AFTER_FAILED_EDIT, _AFTER_FAILED_EDIT)
        return None

    async def _read(self, calls: list[ToolCall]) -> None:
        reads = (self._pipeline.read_ahead(call, self._context) for call in calls)
        try:
            async with _side_by_side(reads, _MOST_READS) as jobs:
                for call, job in zip(calls, jobs, strict=True):
                    await self._one(call, await job)
        except asyncio.CancelledError:
            self._context.seen.drop_undelivered()  # Some of it will never be shown.
            raise

    async def _review(self, calls: list[ToolCall]) -> None:
        review, parent = JointReview(self._pipeline, self._context), self._pipeline.task.parent
        while calls:
            size = 0
            while (
                len(calls) > max(size, 1)
                and not self._skipped(calls[size])
                and await review.takes(calls[size])
            ):
                size += 1
            joint, calls = calls[: max(size, 1)], calls[max(size, 1) :]
            if size < 2:
                await self._one(joint[0])
                continue
            for call in joint:
                self._pipeline.begin(call)
            async with parent.acting if parent else nullcontext():
                results = await review.run(joint)
            for call, result in zip(joint, results, strict=True):
                await self._record(call, result)

    async def _delegate(self, calls: list[ToolCall]) -> None:
        async with _side_by_side(map(self._one, calls), MOST_SUBAGENTS) as jobs:
            await asyncio.gather(*map(asyncio.shield, jobs))

    async def _record(self, call: ToolCall, result: ToolOutcome) -> None:
        await self._pipeline.record(call, self._progress.judge(call, result), self._context.budget)
        if result.is_error:
            self._failed.add(self._kind(call))
            self._answer = None
        elif result.answer is not None:
            self._answer = result.answer


def _skip(text: str, summary: str) -> ToolOutcome:
    return ToolOutcome(text, summary, is_error=True, not_model_error=True)


@asynccontextmanager
async def _side_by_side(
    work: Iterable[Coroutine[Any, Any, T]], most: int
) -> AsyncIterator[list[asyncio.Task[T]]]:
    """Nothing outlives it. Unlike a task group, it raises an error as it is."""
    places, waiting = asyncio.Semaphore(most), list(work)

    async def in_its_turn(one: Coroutine[Any, Any, T]) -> T:
        async with places:
            return await one

    jobs = [asyncio.create_task(in_its_turn(one)) for one in waiting]
    try:
        yield jobs
    finally:
        for job in jobs:
            job.cancel()
        await uninterrupted(asyncio.wait(jobs))
        for one in waiting:
            one.close()
