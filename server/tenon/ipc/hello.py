"""The first message on a connection, in which a client says what it wants and where it runs."""

import json
import os
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Service = Literal["lsp", "acp", "agent", "control"]

READY = b"ready"  # the line that a new server writes for its starter
WELCOME = b"welcome"  # the server's answer, once it counts the client as attached
GOODBYE = b"goodbye"  # a relay's last message from a server that ends on purpose


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # It has been deleted.
        return os.path.expanduser("~")


def process_umask() -> int:
    umask = os.umask(0o077)  # It can be read only by setting it.
    os.umask(umask)
    return umask


@dataclass(frozen=True)
class Hello:
    service: Service
    options: dict[str, Any] = field(default_factory=dict)  # whatever that service takes
    folder: str = field(default_factory=_working_folder)
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    pid: int = field(default_factory=os.getpid)
    umask: int = field(default_factory=process_umask)

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Hello":
        """Read a greeting. That of a later build may have more fields."""
        values = json.loads(data)
        return cls(**{name: value for name, value in values.items() if name in cls.__dataclass_fields__})
