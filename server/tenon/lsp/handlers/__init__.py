"""Answers to commands, queries, code actions and completions."""
