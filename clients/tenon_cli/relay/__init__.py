"""`tenon serve` and `tenon acp`, which pass an editor's messages to the server and back."""
