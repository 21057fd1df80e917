"""Bytes to text and back. Every file that Tenon reads is decoded here."""

import codecs
from dataclasses import dataclass

_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


@dataclass(frozen=True)
class Codec:
    name: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.name)


def decode(data: bytes) -> tuple[str, Codec]:
    """The text without its BOM, and the codec that should give the bytes back."""
    if not data:
        return "", Codec()
    from bs4 import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8"])
    bom = data[: len(data) - len(found.detector.markup)]
    return found.unicode_markup or "", Codec(found.original_encoding or "utf-8", bom)


def is_binary(data: bytes) -> bool:
    """Git's rule, but for UTF-16 and UTF-32, which hold NULs and are text."""
    return b"\0" in data[:8000] and not data.startswith(_WIDE_BOMS)
