"""Files (buffers over disk), edits, search, commands and checkpoints."""
