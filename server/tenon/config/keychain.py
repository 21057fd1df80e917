"""The system's keychain, through `keyring`. Every call here blocks, and may show the user a prompt."""

import contextlib
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from types import ModuleType

from tenon.config.directories import data_dir
from tenon.core.client_environment import remote_environment
from tenon.text.display import one_line

TIMEOUT = 30.0  # seconds; a locked keychain waits for its password, perhaps on a screen that nobody sees


class KeychainError(Exception):
    """There is no keychain, or it is locked, or it failed."""


def read(slot: str) -> str | None:
    return _call(lambda keyring: keyring.get_password("tenon", _account(slot)))


def write(slot: str, secret: str) -> None:
    _call(lambda keyring: keyring.set_password("tenon", _account(slot), secret))
    if read(slot) != secret:  # A keychain that the user has turned off accepts everything.
        raise KeychainError("it did not keep the key")


def _account(slot: str) -> str:
    """Name the entry after the data folder too, so that each TENON_HOME has its own."""
    return f"{slot} for {data_dir()}"


def _call(action: Callable[[ModuleType], str | None]) -> str | None:
    result: Future[str | None] = Future()

    def run() -> None:
        try:
            import keyring

            if remote_environment() is not None:
                # The library keeps its first choice, but each client may have another desktop, or none.
                with contextlib.suppress(KeyError):  # It has not listed the backends yet.
                    keyring.backend.get_all_keyring.reset()
                keyring.core.init_backend()
            result.set_result(action(keyring))
        except Exception as error:  # Each system's backend has errors of its own.
            result.set_exception(KeychainError(one_line(str(error) or type(error).__name__).rstrip(".")))

    # A prompt that is never answered must not keep the process alive.
    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        return result.result(TIMEOUT)
    except TimeoutError:
        raise KeychainError(f"it gave no answer within {TIMEOUT:.0f} seconds") from None
