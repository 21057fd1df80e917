"""Tracebacks and libraries' chatter go to a file, never to the user's screen."""

import contextlib
import logging
import logging.handlers

from tenon.config.places import data_dir, make_private_dir


def log_to_file() -> None:
    handler: logging.Handler = logging.NullHandler()
    with contextlib.suppress(OSError):
        path = make_private_dir(data_dir()) / "tenon.log"
        handler = logging.handlers.RotatingFileHandler(
            path, maxBytes=2**20, backupCount=1, encoding="utf-8", delay=True
        )
    logging.raiseExceptions = False
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.captureWarnings(True)
