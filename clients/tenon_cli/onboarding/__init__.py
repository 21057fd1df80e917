"""`tenon setup` and `tenon doctor`."""
