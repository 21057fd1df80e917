"""The tasks that a project has in memory, and the turns that run in them."""
