"""Events, messages, errors and the editor's interface. No I/O."""
