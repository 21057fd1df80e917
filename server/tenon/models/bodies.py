"""Request bodies as bytes, from messages that are already encoded."""

import json
from collections.abc import Iterable
from typing import Any


def encoded(value: Any) -> bytes:
    # A lone surrogate, as in a file name that is not UTF-8, would get the whole request refused.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def with_messages(head: dict[str, Any], messages: Iterable[bytes]) -> bytes:
    return b'%s,"messages":[%s]}' % (encoded(head)[:-1], b",".join(messages))
