"""A task's own copy of the project, and what has changed in it. This package knows only git and files."""
