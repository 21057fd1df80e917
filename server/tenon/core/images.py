"""The images that model services take."""

import re

MOST_IMAGE_BYTES = 3_750_000  # 5 MB in base64
MOST_READ_BYTES = 30_000_000  # of an image that is scaled down first

_SIGNATURES = {
    "png": rb"\x89PNG\r\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
}


def image_type(data: bytes) -> str | None:
    """Return the media type that the data shows, since a service refuses a request over one wrong type."""
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return f"image/{kind}"
    return None
