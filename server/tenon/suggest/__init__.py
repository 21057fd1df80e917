"""Inline suggestions and the next edit. Front ends use `suggester`, and nothing here knows LSP."""
