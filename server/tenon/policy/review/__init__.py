"""Reviews of a waiting edit and of a task's result: their verdicts, and where their hunks are now."""
