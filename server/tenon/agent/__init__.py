"""The API that front ends use, and the loop behind it."""
