"""The keys that `tenon setup` was given: in the system's keychain, or else in a private file.

A slot names a provider and an address. The file lists the slots that the keychain holds, each with its key's
digest. So the keychain is opened only for a key that is there, and only once until that key changes.
"""

import hashlib
import threading
from dataclasses import asdict, dataclass
from pathlib import Path

from tenon.config import keychain
from tenon.config.directories import data_dir
from tenon.config.store import load_store, save_store
from tenon.core.errors import ApiKeyError, UsageError

_VERSION = 2

_fetched: dict[str, str] = {}  # the keys that the keychain has given this process, by digest
_fetching = threading.Lock()


@dataclass(frozen=True)
class _KeyFile:
    keys: dict[str, str]  # by slot
    keychain: dict[str, str]  # digests, by slot


def key_file() -> Path:
    # Not beside config.toml, which people publish with their dotfiles.
    return data_dir() / "keys.json"


def store(slot: str, secret: str) -> bool:
    """Keep a key, and return whether the keychain took it."""
    stored = _load()
    try:
        keychain.write(slot, secret)
    except keychain.KeychainError:
        stored.keys[slot] = secret
        stored.keychain.pop(slot, None)
    else:
        stored.keychain[slot] = _digest(secret)
        stored.keys.pop(slot, None)
    save_store(key_file(), asdict(stored), _VERSION)
    return slot in stored.keychain


def is_in_keychain(slot: str) -> bool:
    """Tell from the file alone, without opening the keychain."""
    return slot in _load().keychain


def fetch(slot: str, candidate: str) -> str | None:
    """Return the slot's key, or None if none was stored. This blocks while the keychain asks the user.

    If `candidate` is that same key, the keychain stays shut. A shell over SSH often cannot open it.
    """
    stored = _load()
    digest = stored.keychain.get(slot)
    if digest is None:
        return stored.keys.get(slot)
    if _digest(candidate) == digest:
        return candidate
    with _fetching:
        if digest not in _fetched:
            _fetched[digest] = _read_keychain(slot)
        return _fetched[digest]


def fetched_keys() -> list[str]:
    """Return the keys that the keychain has given so far."""
    return list(_fetched.values())


def known_keys() -> list[str]:
    """Return every stored key that can be had without opening the keychain."""
    return [*_load().keys.values(), *fetched_keys()]


def _read_keychain(slot: str) -> str:
    try:
        secret = keychain.read(slot)
    except keychain.KeychainError as error:
        raise UsageError(
            f"Cannot read the key from the system's keychain ({error}). Unlock the keychain, "
            "or give the key to `tenon setup` again, which uses a private file where the keychain fails."
        ) from None
    if not secret:
        raise ApiKeyError(
            "No API key: the system's keychain no longer holds it. Run `tenon setup`.", "unavailable"
        )
    return secret


def _load() -> _KeyFile:
    stored = load_store(key_file(), _VERSION)
    tables = [stored.get("keys", {}), stored.get("keychain", {})]
    for table in tables:
        if not (isinstance(table, dict) and all(isinstance(value, str) for value in table.values())):
            raise UsageError(f"{key_file()} is damaged. Delete it and run `tenon setup`.")
    return _KeyFile(*tables)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
