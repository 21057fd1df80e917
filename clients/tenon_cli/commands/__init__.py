"""One file for each subcommand, listed in `main.COMMANDS`.

It has a docstring, `run(args)` giving the exit code, and `configure(parser)` if it takes arguments.
All of them load for `tenon --help` and the chat, so each imports what it needs inside `run`.
"""
