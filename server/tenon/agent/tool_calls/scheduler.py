"""Runs the calls of one reply. They take effect in order, but neighbouring reads and subagents overlap."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import asynccontextmanager
from itertools import groupby
from typing import Any, TypeVar

from tenon.agent.tool_calls.loop_detection import LoopDetector
from tenon.agent.tool_calls.pipeline import ToolPipeline
from tenon.agent.tool_calls.recording import record_result, record_start
from tenon.core.cancellation import uninterrupted
from tenon.core.messages import ToolCall
from tenon.core.results import ToolOutcome
from tenon.tools.call_translation import in_own_terms
from tenon.tools.declaration import ToolContext, ToolFlag

_MOST_SUBAGENTS = 4  # at a time
_MOST_READS = 8

T = TypeVar("T")


class ToolCallScheduler:
    def __init__(self, pipeline: ToolPipeline, context: ToolContext, loop_detector: LoopDetector) -> None:
        self._pipeline = pipeline
        self._task = pipeline.task
        self._context = context
        self._loop_detector = loop_detector
        self._failed_kinds: set[str | None] = set()
        self._failed_edits: list[str] = []  # a warning for each
        self._answer: str | None = None

    async def run(self, calls: Sequence[ToolCall]) -> str | None:
        """Run the calls, and return the model's answer if one of them ended the turn and none failed."""
        calls = [in_own_terms(call, self._context.files) for call in calls]
        for key, neighbours in groupby(calls, self._batch_key):
            group = list(neighbours)
            if key == "read" and len(group) > 1:
                await self._run_reads(group)
            elif key == "review":
                await self._run_edits(group)
            elif key == "subagent":
                await self._run_subagents(group)
            else:
                for call in group:
                    await self._run_call(call)
        return self._answer

    def _batch_key(self, call: ToolCall) -> str | None:
        tool = self._pipeline.tool(call)
        if tool and ToolFlag.SHARES_A_REVIEW in tool.flags:
            return "review"
        return self._kind(call)

    def _kind(self, call: ToolCall) -> str | None:
        tool = self._pipeline.tool(call)
        if tool is None:
            return None
        return tool.effect or tool.kind

    async def _run_call(self, call: ToolCall, result: ToolOutcome | None = None) -> None:
        """Run and record the call. `result` is given if it has been read ahead."""
        record_start(self._task, call)
        result = self._result_if_skipped(call) or result
        if result is None and self._task.parent:
            # A subagent need not wait for its turn to read.
            result = await self._pipeline.read_ahead(call, self._context)
        if result is None:
            [result] = await self._pipeline.run([call], self._context, self._failed_edits)
        await self._record(call, result)

    async def _run_reads(self, calls: list[ToolCall]) -> None:
        reads = [self._pipeline.read_ahead(call, self._context) for call in calls]
        try:
            async with _run_concurrently(reads, _MOST_READS) as jobs:
                for call, job in zip(calls, jobs, strict=True):
                    await self._run_call(call, await job)
        except asyncio.CancelledError:
            self._context.seen.drop_undelivered()  # Some of what was read will never be shown.
            raise

    async def _run_edits(self, calls: list[ToolCall]) -> None:
        """Run neighbouring edits that need the user's approval together, and the others alone."""
        while calls:
            batch = await self._leading_batch(calls)
            if len(batch) < 2:
                await self._run_call(calls.pop(0))
                continue
            calls = calls[len(batch) :]
            for call in batch:
                record_start(self._task, call)
            results = await self._pipeline.run(batch, self._context, self._failed_edits)
            for call, result in zip(batch, results, strict=True):
                await self._record(call, result)

    async def _leading_batch(self, calls: list[ToolCall]) -> list[ToolCall]:
        """Return the calls at the start of the list that can be reviewed as one."""
        batch = []
        for call in calls:
            if self._result_if_skipped(call) or not await self._pipeline.can_share_review(
                call, self._context
            ):
                break
            batch.append(call)
        return batch

    async def _run_subagents(self, calls: list[ToolCall]) -> None:
        runs = [self._run_call(call) for call in calls]
        async with _run_concurrently(runs, _MOST_SUBAGENTS) as jobs:
            await asyncio.gather(*(asyncio.shield(job) for job in jobs))

    def _result_if_skipped(self, call: ToolCall) -> ToolOutcome | None:
        tool = self._pipeline.tool(call)
        flags = tool.flags if tool else ToolFlag.NONE
        if self._pipeline.hooks.stopped:
            return _skipped("Skipped, since a hook stopped the turn.")
        if ToolFlag.ENDS_TURN in flags and self._failed_kinds:
            summary = "An earlier call in this reply failed"
            return _skipped(f"{summary}. Look at its result before you finish.", summary)
        if ToolFlag.BUILDS_ON_EDITS in flags and "edit" in self._failed_kinds and self._task.mode == "act":
            return _skipped("Skipped, since an edit before it was not applied.")
        return None

    async def _record(self, call: ToolCall, result: ToolOutcome) -> None:
        observed = self._loop_detector.observe(call, result)
        await record_result(self._task, call, observed, self._context.budget)
        if result.is_error:
            self._failed_kinds.add(self._kind(call))
            if self._kind(call) == "edit" and not result.not_model_error:
                self._failed_edits.append(self._pipeline.failure_warning(call, result))
            self._answer = None
        elif result.answer is not None:
            self._answer = result.answer


def _skipped(text: str, summary: str = "") -> ToolOutcome:
    return ToolOutcome(text, summary or text, is_error=True, not_model_error=True)


@asynccontextmanager
async def _run_concurrently(
    coroutines: Sequence[Coroutine[Any, Any, T]], limit: int
) -> AsyncIterator[list[asyncio.Task[T]]]:
    """Run jobs that do not outlive the block. Unlike a task group, this raises an error as it is."""
    semaphore = asyncio.Semaphore(limit)

    async def run_when_free(coroutine: Coroutine[Any, Any, T]) -> T:
        async with semaphore:
            return await coroutine

    jobs = [asyncio.create_task(run_when_free(coroutine)) for coroutine in coroutines]
    try:
        yield jobs
    finally:
        for job in jobs:
            job.cancel()
        await uninterrupted(asyncio.wait(jobs))
        for coroutine in coroutines:
            coroutine.close()  # One that never started would warn that it was never awaited.
