"""The first message on a connection, in which a client says what it wants and where it runs."""

import json
import os
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Service = Literal["lsp", "acp", "agent", "control"]

WELCOME = b"welcome"  # the server's answer, once it counts the client as attached
GOODBYE = b"goodbye"  # a relay's last message from a server that ends on purpose


@dataclass(frozen=True)
class Hello:
    service: Service
    options: dict[str, Any] = field(default_factory=dict)  # whatever that service takes
    folder: str = field(default_factory=os.getcwd)
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    pid: int = field(default_factory=os.getpid)

    def encode(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Hello":
        return cls(**json.loads(data))
