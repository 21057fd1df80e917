"""The methods of `Agent`, by subject."""
