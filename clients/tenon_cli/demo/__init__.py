"""The example task: a small project, a script of replies, and the code that runs them."""
