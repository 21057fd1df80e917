"""The random key from which placeholders for secrets are made, so that they are the same in every process."""

import secrets
from collections.abc import Callable
from functools import cache

from tenon.config.directories import data_dir, make_private_dir
from tenon.config.store import load_store, save_store
from tenon.core.errors import UsageError


def redaction_key() -> Callable[[], bytes]:
    """Return a function that gives the key. The file is not made until a secret has been found."""
    path = data_dir() / "redaction.json"

    @cache
    def key() -> bytes:
        import filelock

        fresh = secrets.token_hex(32)
        try:
            with filelock.FileLock(make_private_dir(path.parent) / "redaction.lock"):
                stored = load_store(path).get("key")
                if isinstance(stored, str):
                    return stored.encode()
                save_store(path, {"key": fresh})
        except (OSError, UsageError):
            pass  # Secrets are hidden all the same, and a resumed task has to read its files again.
        return fresh.encode()

    return key
