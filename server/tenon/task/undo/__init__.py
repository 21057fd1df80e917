"""Takes a task's changes back, and leaves whatever anyone else did."""
