"""Keeps secrets out of `tenon.log`."""

import logging
import weakref
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tenon.text.secrets.redactor import Redactor

_redactors: "weakref.WeakSet[Redactor]" = weakref.WeakSet()


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Every start sets up the log, but few write to it.
        from tenon.config.redaction_key import redaction_key
        from tenon.text.secrets.redactor import Redactor

        text = super().format(record)
        for redactor in list(_redactors) or [Redactor(redaction_key())]:
            text = redactor.hide(text)
        return text


def hide_in_log(redactor: "Redactor") -> None:
    """Keep the secrets that this redactor knows out of `tenon.log`."""
    _redactors.add(redactor)
