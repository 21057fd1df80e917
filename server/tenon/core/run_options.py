"""What only the command line can ask of a turn. These are no settings, so no file or editor can give them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunOptions:
    allow_all: bool = False  # What always asks is approved too.
    leaves_processes: bool = False  # What still runs when the turn ends well outlives Tenon.
    answer_schema: str = ""  # the JSON Schema that the answer must fit, as JSON
