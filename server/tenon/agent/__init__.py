"""The loop, its prompt, approvals and the task log."""
