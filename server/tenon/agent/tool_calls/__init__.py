"""How the tool calls of one reply are scheduled, decided on and run."""
