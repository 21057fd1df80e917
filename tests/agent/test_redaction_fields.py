from dataclasses import fields, is_dataclass
from typing import get_args

from tenon.task.records import Record
from tenon.task.redaction import IDENTIFIER_FIELDS


def field_names(annotation):
    """Return the names of all fields in a type, however deeply they are nested."""
    if not is_dataclass(annotation):
        return set().union(*map(field_names, get_args(annotation)))
    return set().union(*({field.name} | field_names(field.type) for field in fields(annotation)))


def test_every_field_that_redaction_spares_is_a_field_of_a_record():
    assert field_names(Record) >= IDENTIFIER_FIELDS
