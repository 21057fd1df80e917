"""`/verify`, which runs the checks with and without a task's change, to see whether its tests test it."""
