"""The editors of the whole server, and how the work in one folder reaches them."""
