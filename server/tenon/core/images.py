"""The images that model services take."""

import re

MOST_IMAGE_BYTES = 3_750_000  # 5 MB in base64
MOST_READ_BYTES = 30_000_000  # of an image that is scaled down first

_STARTS = {"png": rb"\x89PNG\r\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF.{4}WEBP"}


def image_type(data: bytes) -> str | None:
    """By content, since a service refuses the whole request over one image whose stated type is wrong."""
    return next((f"image/{kind}" for kind, start in _STARTS.items() if re.match(start, data, re.S)), None)
