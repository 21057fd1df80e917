"""One turn: how it is put together, and the loop that it runs."""
