"""How a client finds the user's server and talks to it. Every command may load this, so it imports little."""
