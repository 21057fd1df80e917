"""Attaches the images whose paths stand in a message, as terminals write a file that is dropped on them."""

import base64
import os
import re
from pathlib import Path

from tenon.core.errors import UsageError
from tenon.core.file_uris import file_name_of
from tenon.core.images import MOST_READ_BYTES, image_type
from tenon.core.messages import Image
from tenon.text.display import one_line

_START = r"(?:file://|/|[~.][/\\]|\.\.[/\\]|[A-Z]:[/\\])"
_END = r"\.(?:png|jpe?g|gif|webp)"
_PATH = re.compile(
    rf"""(?<!\S)(?:(?P<quote>['"])(?P<quoted>{_START}.{{0,1000}}?{_END})(?P=quote)"""
    rf"""|(?P<bare>{_START}(?:(?!\s/).){{0,1000}}?{_END})(?![\w/]))""",
    re.IGNORECASE,
)


def images_in(text: str, root: Path) -> list[Image]:
    paths = [_existing_file(found, root) for found in _PATH.finditer(text)]
    return [_read(path) for path in dict.fromkeys(paths) if path]


def _existing_file(found: re.Match[str], root: Path) -> Path | None:
    name = found["quoted"] or found["bare"]
    if name.lower().startswith("file://"):
        name = file_name_of(name.replace("[", "%5B").replace("]", "%5D"))
    # Terminals escape a dropped path in different ways.
    for spelling in (name, re.sub(r"\\(.)", r"\1", name), name.replace("'\\''", "'")):
        path = root / os.path.expanduser(spelling)
        if os.path.isfile(path):
            return path
    return None


def _read(path: Path) -> Image:
    name = one_line(path.name)
    try:
        with path.open("rb") as file:
            data = file.read(MOST_READ_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    kind = image_type(data)
    if kind is None or len(data) > MOST_READ_BYTES:
        raise UsageError(
            f"{name} is no PNG, JPEG, GIF or WebP image of at most {MOST_READ_BYTES // 10**6} MB. "
            "To send only its path, put that in backticks."
        )
    return Image(kind, base64.b64encode(data).decode())
