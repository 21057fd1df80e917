"""How a user's message gets into a task's log, and from there to the model."""
