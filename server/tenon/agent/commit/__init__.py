"""Commits a task's lines to git, and none of the user's."""
