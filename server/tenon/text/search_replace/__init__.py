"""SEARCH/REPLACE blocks as a pure function: all of them apply, or a `ToolError` says why none did."""

from tenon.text.search_replace.applying import Replaced, apply_diff

__all__ = ["Replaced", "apply_diff"]
