"""Reads `file:` URIs. `url2pathname` misreads VS Code's `file:///c%3A/`, and knows no network shares."""

import re
import sys
from urllib.parse import unquote, urlsplit


def file_name_of(uri: str) -> str:
    parts = urlsplit(uri)
    name = unquote(parts.path, errors="surrogateescape")
    if sys.platform != "win32":
        return name
    if parts.netloc not in ("", "localhost"):
        name = f"//{unquote(parts.netloc)}{name}"
    return re.sub(r"^/+(?=[A-Za-z]:)", "", name).replace("/", "\\")
