"""Rewrites a selection in one small request, outside any task."""
