"""A program that copies files into one git pack, and prints their entries for git's index.

It runs without Tenon on its path, so it imports only the standard library. The formats are those of git's
manual pages gitformat-pack and gitformat-index, both in version 2.
"""

import hashlib
import itertools
import json
import os
import stat
import struct
import sys
import zlib
from collections import Counter
from typing import BinaryIO

_BLOB = 3  # the type of an object in a pack
_SMALLEST_COMPRESSED = 4096  # bytes; a smaller file takes no more room than a block of the disk
_INDEX_FIELDS = struct.Struct(">10L20sH")
_LOW_32 = 0xFFFF_FFFF


class Pack:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = file.write(bytes(12))  # The header holds the number of objects, so it is written last.
        self._objects: dict[bytes, tuple[int, int]] = {}  # the checksum and the offset of each id

    def add(self, data: bytes) -> bytes:
        """Store the data as a blob, and return its id."""
        blob = hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).digest()
        if blob not in self._objects:
            packed = _object_header(len(data)) + _deflated(data)
            self._objects[blob] = (zlib.crc32(packed), self._size)
            self._size += self._file.write(packed)
        return blob

    def finish(self) -> bytes:
        """Complete the pack, and return its checksum."""
        self._file.seek(0)
        self._file.write(struct.pack(">4sLL", b"PACK", 2, len(self._objects)))
        self._file.seek(0)
        digest = hashlib.sha1(usedforsecurity=False)
        while piece := self._file.read(2**20):
            digest.update(piece)
        self._file.write(digest.digest())
        return digest.digest()

    def lookup_table(self, checksum: bytes) -> bytes:
        """Return the bytes of the pack's `.idx` file."""
        blobs = sorted(self._objects)
        first_bytes = Counter(blob[0] for blob in blobs)
        fan_out = itertools.accumulate(first_bytes[byte] for byte in range(256))
        checksums = [self._objects[blob][0] for blob in blobs]
        offsets = [self._objects[blob][1] for blob in blobs]
        table = struct.pack(">4sL256L", b"\xfftOc", 2, *fan_out)
        table += b"".join(blobs)
        table += struct.pack(f">{2 * len(blobs)}L", *checksums, *offsets)
        table += checksum
        return table + hashlib.sha1(table, usedforsecurity=False).digest()


def _object_header(size: int) -> bytearray:
    header = bytearray([_BLOB << 4 | size & 0x0F])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return header


def _deflated(data: bytes) -> bytes:
    if len(data) >= _SMALLEST_COMPRESSED:
        return zlib.compress(data, 1)
    # This is zlib's format with one uncompressed block. Setting zlib up would take longer than all the rest.
    block_header = struct.pack("<BHH", 1, len(data), len(data) ^ 0xFFFF)
    return b"\x78\x01%b%b%b" % (block_header, data, zlib.adler32(data).to_bytes(4))


def _index_entry(name: str, status: os.stat_result, blob: bytes) -> bytes:
    changed, changed_ns = divmod(status.st_ctime_ns, 10**9)
    written, written_ns = divmod(status.st_mtime_ns, 10**9)
    fields = _INDEX_FIELDS.pack(
        changed & _LOW_32,
        changed_ns,
        written & _LOW_32,
        written_ns,
        status.st_dev & _LOW_32,
        status.st_ino & _LOW_32,
        0o100755 if status.st_mode & stat.S_IXUSR else 0o100644,
        status.st_uid,
        status.st_gid,
        status.st_size,
        blob,
        min(len(name), 0xFFF),
    )
    entry = fields + name.encode()
    return entry + bytes(8 - len(entry) % 8)


def _regular_files(names: list[str], largest: int) -> dict[str, os.stat_result]:
    statuses = {}
    for name in names:
        try:
            status = os.lstat(name)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode) and status.st_size <= largest:
            statuses[name] = status
    return statuses


def _read(name: str, size: int) -> bytes | None:
    """Return the file's bytes, or None if it is unreadable or no longer has this size."""
    try:
        # A link or a pipe may have taken the file's place.
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            data = os.read(descriptor, size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return data if len(data) == size else None


def main(names: list[str], draft: str, largest: int, most_bytes: int) -> None:
    """Print a line of JSON with the mode of each file that was copied, and then those files' entries."""
    statuses = _regular_files(names, largest)
    if sum(status.st_size for status in statuses.values()) > most_bytes:
        sys.exit("The files are too large.")
    modes = {}
    entries = []
    with open(draft, "w+b", buffering=2**20) as pack_file, open(f"{draft}_idx", "wb") as table_file:
        pack = Pack(pack_file)
        for name, status in statuses.items():
            data = _read(name, status.st_size)
            if data is not None:
                entries.append(_index_entry(name, status, pack.add(data)))
                modes[name] = status.st_mode
        checksum = pack.finish()
        table_file.write(pack.lookup_table(checksum))
        for file in (pack_file, table_file):
            file.flush()
            os.fsync(file.fileno())
    # Git finds a pack by its table, so that comes last.
    final = os.path.join(os.path.dirname(draft), f"pack-{checksum.hex()}")
    os.replace(draft, f"{final}.pack")
    os.replace(f"{draft}_idx", f"{final}.idx")
    sys.stdout.buffer.write(json.dumps(modes).encode() + b"\n" + b"".join(entries))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
