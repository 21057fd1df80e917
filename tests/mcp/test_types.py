import mcp.types as types
import pytest

from tenon.mcp.content import of_call
from tenon.mcp.schemas import misfits, with_types

SCHEMA = {
    "type": "object",
    "$defs": {"item": {"type": "object", "properties": {"n": {"type": "integer"}}}},
    "properties": {
        "id": {"type": "string"},
        "on": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        "items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
        "either": {"type": ["string", "integer"]},
    },
}


def test_arguments_take_the_schemas_types():
    given = {"id": 7, "on": "True", "items": '[{"n": "5"}]', "either": "5"}
    assert with_types(given, SCHEMA) == {"id": "7", "on": True, "items": [{"n": 5}], "either": "5"}
    assert misfits(with_types({"items": "five"}, SCHEMA), SCHEMA)


@pytest.mark.parametrize(
    ("text", "data", "shown"),
    [
        ("One order.", {"n": 1}, 'One order.\n{"n": 1}'),
        ('{\n"n": 1}', {"n": 1}, '{\n"n": 1}'),
        ("hello", {"result": "hello"}, "hello"),
    ],
)
def test_structured_content_is_added_unless_the_text_repeats_it(text, data, shown):
    result = types.CallToolResult(content=[types.TextContent(text=text)], structured_content=data)
    assert of_call(result).text == shown
