"""Inline suggestions. Knows neither the agent nor LSP."""
