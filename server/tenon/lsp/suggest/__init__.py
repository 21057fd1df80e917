"""Suggestions over LSP."""
