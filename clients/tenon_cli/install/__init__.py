"""Puts Tenon's plugins into the user's editors."""
