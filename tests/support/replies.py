"""What a test scripts the model to say."""

import json
from dataclasses import dataclass, field


@dataclass
class Call:
    """Sent natively if the request declares tools, and otherwise as XML."""

    name: str
    arguments: dict
    id: str = ""
    raw: str | None = None  # sent in place of the arguments' JSON

    def xml(self):
        lines = []
        for key, value in self.arguments.items():
            text = value if isinstance(value, str) else json.dumps(value)
            gap = "\n" if key in ("content", "diff") else ""
            lines.append(f"<{key}>{gap}{text}</{key}>\n")
        return f"\n<{self.name}>\n{''.join(lines)}</{self.name}>"


@dataclass
class Think:
    text: str
    redacted: bool = False


@dataclass
class Search:
    """A search that the service makes itself. `pages` has a title for each URL that it finds."""

    query: str
    pages: dict = field(default_factory=dict)
    error: str = ""  # Anthropic's code for a search that failed


@dataclass
class Cited:
    """Text that cites a page."""

    text: str
    url: str
    title: str


class Reply:
    """Parts are strings, `Think`s, calls, `Search`es and `Cited` texts.

    `before` runs once the request is in, and `midway` after half of the events; both run on the service's
    thread and may block. `fault` strikes at that same point: "drop" cuts the connection, "end" ends the
    stream cleanly, "garbage" sends what is not JSON, "stall" waits for the client to hang up, and any other
    word is sent as an error event of that type. `odd` lets it break the SDK's types on purpose.
    """

    def __init__(
        self, *parts, stop=None, chunk=None, before=None, midway=None, fault=None, usage=None, odd=False
    ):
        self.parts = parts
        self.stop = stop
        self.chunk = chunk
        self.before = before
        self.midway = midway
        self.fault = fault
        self.usage = usage or {}
        self.odd = odd


@dataclass
class HttpError:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


def as_reply(answer):
    """A script may give one part, or a list of parts, for a whole reply."""
    return (
        answer if isinstance(answer, Reply) else Reply(*answer) if isinstance(answer, list) else Reply(answer)
    )


def call(name, /, **arguments):
    return Call(name, arguments)


def done(result="Done."):
    return call("attempt_completion", result=result)


def block(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def edit(path, old, new):
    return call("replace_in_file", path=path, diff=block(old, new))
