"""Settings, trust, keys, and where Tenon keeps its own files."""
