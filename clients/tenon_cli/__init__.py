"""The `tenon` command: a terminal front end that drives the agent in process."""
