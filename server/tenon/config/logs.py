"""Tracebacks and libraries' chatter go to a file, never to the user's screen."""

import contextlib
import logging
import logging.handlers
import weakref

from tenon.config.directories import data_dir, make_private_dir
from tenon.config.redaction_key import redaction_key
from tenon.text.secrets.redactor import Redactor

_redactors = weakref.WeakSet[Redactor]()


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for redactor in list(_redactors) or [Redactor(redaction_key())]:
            text = redactor.hide(text)
        return text


def hide_in_log(redactor: Redactor) -> None:
    """Keep the secrets that this redactor knows out of `tenon.log`."""
    _redactors.add(redactor)


def log_to_file() -> None:
    handler: logging.Handler = logging.NullHandler()
    with contextlib.suppress(OSError):
        path = make_private_dir(data_dir()) / "tenon.log"
        handler = logging.handlers.RotatingFileHandler(
            path, maxBytes=2**20, backupCount=1, encoding="utf-8", delay=True
        )
    logging.raiseExceptions = False
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
