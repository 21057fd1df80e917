"""How a command gets its agent: from the user's server, or in its own process."""
