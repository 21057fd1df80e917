"""Bytes to text and back. Every file that Tenon reads is decoded here."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

_PIECE = 2**18  # characters that are encoded at once
_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_WORD_OR_SIGN = re.compile(r"\w+|[^\x00-\x7f]")


@dataclass(frozen=True)
class Codec:
    name: str = "utf-8"
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.name)


@dataclass(frozen=True)
class EncodedText:
    """A text's bytes, made in pieces each time they are read, so that a large text needs no second copy."""

    text: str
    codec: Codec

    def __iter__(self) -> Iterator[bytes]:
        if self.codec.name != "utf-8":  # In some codecs, a character's bytes depend on those before it.
            yield self.codec.encode(self.text)
            return
        yield self.codec.bom
        for start in range(0, len(self.text), _PIECE):
            yield self.text[start : start + _PIECE].encode()


def is_plain_utf8_of(data: bytes, text: str) -> bool:
    """Tell whether the data is this text in UTF-8, with no BOM."""
    position = 0
    try:
        for piece in EncodedText(text, Codec()):
            if not data.startswith(piece, position):
                return False
            position += len(piece)
    except UnicodeEncodeError:
        return False
    return position == len(data) and not data.startswith(codecs.BOM_UTF8)


def decode(data: bytes) -> tuple[str, Codec]:
    """Return the text without its BOM, and the codec that should give the bytes back."""
    if not data:
        return "", Codec()
    from bs4 import UnicodeDammit

    found = UnicodeDammit(data, user_encodings=["utf-8"])
    bom = data[: len(data) - len(found.detector.markup)]
    return found.unicode_markup or "", Codec(found.original_encoding or "utf-8", bom)


def is_unsure(data: bytes, codec: Codec) -> bool:
    """Tell whether the library that guessed this codec has little faith in its guess."""
    if codec.name.startswith("utf"):
        return False
    import chardet

    return chardet.detect(data.removeprefix(codec.bom))["confidence"] < chardet.MINIMUM_THRESHOLD


def new_words_beyond_ascii(old: str, new: str) -> set[str]:
    """Return the words with non-ASCII characters that only `new` has.

    A word that the file already has gets the same bytes again, whatever the true encoding is.
    """
    added = set(_WORD_OR_SIGN.findall(new)) - set(_WORD_OR_SIGN.findall(old))
    return {word for word in added if not word.isascii()}


def is_binary(data: bytes) -> bool:
    """Tell binary data by a NUL byte, as Git does. UTF-16 and UTF-32 hold NULs too, but are text."""
    return b"\0" in data[:8000] and not data.startswith(_WIDE_BOMS)
