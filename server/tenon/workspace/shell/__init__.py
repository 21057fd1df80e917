"""Runs commands, and ends every process that they start."""
