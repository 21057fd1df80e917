"""SEARCH/REPLACE blocks as a pure function: all of them apply, or a `ToolError` says why none did."""

from tenon.text.search_replace.diff_application import ReplaceResult, apply_diff

__all__ = ["ReplaceResult", "apply_diff"]
