"""The input line, and what helps to write in it."""
