"""One conversation: its log, the state folded from it, repair and undo."""
