"""Checks a value against a server's JSON schema."""

import itertools
import logging
from collections.abc import Mapping
from typing import Any

from tenon.text.display import shorten

logger = logging.getLogger(__name__)


def misfits(value: Any, schema: Mapping[str, Any]) -> list[str]:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    try:
        kind = validators.validator_for(schema, Draft202012Validator)
        # With an empty registry, a `$ref` to a URL is not fetched.
        errors = kind(dict(schema), registry=Registry()).iter_errors(value)
        return [
            shorten(f"`{error.json_path[2:]}`: {error.message}" if error.path else error.message, 300)
            for error in itertools.islice(errors, 5)
        ]
    except Exception:
        logger.warning("A server's schema is unusable, so the server judges the value", exc_info=True)
        return []
