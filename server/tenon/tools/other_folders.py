"""Tells the model which of the workspace's folders a search of its root does not reach."""

from dataclasses import replace
from pathlib import Path

from tenon.core.results import ToolOutcome
from tenon.tools.declaration import ToolContext


def with_other_folders(result: ToolOutcome, searched: Path, context: ToolContext) -> ToolOutcome:
    if searched != context.files.root:
        return result
    others = [folder.as_posix() for folder in context.bounds.folders if not folder.is_relative_to(searched)]
    if not others:
        return result
    note = f"These workspace folders were not searched. Give each as `path`: {', '.join(others)}"
    return replace(result, text=f"{result.text}\n\n{note}")
