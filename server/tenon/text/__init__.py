"""Lines, diffs, merging, encodings and SEARCH/REPLACE. No I/O."""
