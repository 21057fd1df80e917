"""Prepares and performs edits, moves, commands and MCP calls."""
