"""A task's life in a worktree, from its making to the merge."""
