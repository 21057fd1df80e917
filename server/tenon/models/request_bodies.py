"""Request bodies as bytes, from messages that are already encoded."""

import json
from collections.abc import Iterable, Mapping
from typing import Any


def encoded(value: Any) -> bytes:
    # A lone surrogate, as in a file name that is not UTF-8, would get the whole request refused.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def with_messages(head: Mapping[str, Any], messages: Iterable[bytes], key: bytes = b"messages") -> bytes:
    return b'%s,"%s":[%s]}' % (encoded(head)[:-1], key, b",".join(messages))
