"""The user's own scripts around a turn and its calls, in the format of Claude Code."""
