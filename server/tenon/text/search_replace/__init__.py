"""Replacing blocks or a string, as pure functions: an edit applies whole, or a `ToolError` says why not."""

from tenon.text.search_replace.diff_application import ReplaceResult, apply_diff
from tenon.text.search_replace.string_replacement import replace_string

__all__ = ["ReplaceResult", "apply_diff", "replace_string"]
