"""The server's copy of the editor's open documents."""
