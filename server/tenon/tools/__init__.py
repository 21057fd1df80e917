"""The tools that the model can call, one to a file."""
