"""Finds stored tasks by their titles, and by what the user and the model said in them."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tenon.core.errors import UsageError
from tenon.core.reports import TaskSummary
from tenon.task.history import TaskHistory
from tenon.text.display import one_line

# A record's type comes last in its line, so the other lines need not be parsed.
_USER_RECORDS = (b'"type":"message"}', b'"type":"turn_started"}', b'"type":"user_said"}')
_REPLY_RECORD = b'"type":"text"}'
_LEAD = 25  # characters shown before a match
_EXCERPT = 100
_LONGEST_QUERY = 500


def search_tasks(history: TaskHistory, tasks: list[TaskSummary], query: str) -> list[TaskSummary]:
    """Return the tasks that have every word of the query, in any case. This reads the disk."""
    if len(query) > _LONGEST_QUERY:
        raise UsageError(f"The search has over {_LONGEST_QUERY} characters. Use a few words.")
    patterns = [re.compile(re.escape(word), re.IGNORECASE) for word in query.split()]
    found = []
    for task in tasks:
        not_in_title = [pattern for pattern in patterns if not pattern.search(task.title)]
        if not not_in_title:
            found.append(task)
            continue
        log = history.log(task.id)
        if not log.exists():
            log = history.subagent_log(task.id)
        said = "\n".join(texts_in(log, (*_USER_RECORDS, _REPLY_RECORD)))
        matches = [pattern.search(said) for pattern in not_in_title]
        if matches[0] and all(matches):
            found.append(replace(task, match=_excerpt(said, matches[0].start())))
    return found


def texts_in(log: Path, endings: tuple[bytes, ...] = _USER_RECORDS) -> Iterator[str]:
    """Yield the text of each record that ends so, by default the user's. Damaged lines are passed over."""
    with contextlib.suppress(FileNotFoundError), log.open("rb") as file:
        for line in file:
            if line.rstrip().endswith(endings):
                with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                    record = json.loads(line)
                    yield str(record.get("prompt") or record.get("message", record)["text"])


def _excerpt(text: str, position: int) -> str:
    line_start = text.rfind("\n", 0, position) + 1
    start = max(line_start, position - _LEAD)
    line = text[start : start + _EXCERPT + 1].partition("\n")[0].strip()
    return one_line(line if start == line_start else f"…{line}", _EXCERPT)
