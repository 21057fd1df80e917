"""Inputs that would take minutes, or all the memory, if the work grew with the square of their size."""

import random

import pytest

from tenon.core.errors import ToolError
from tenon.inline_edit.comments import instruction_in
from tenon.models.openai.text_calls import split_calls
from tenon.suggest.names.occurrences import occurrences
from tenon.suggest.names.source_file import parse_source
from tenon.suggest.postprocess.code_extraction import LEAD_IN
from tenon.text import answer_schema, patch_application
from tenon.text.answer_schema import AnswerMismatchError, InvalidSchemaError, checked_schema, fitting_json
from tenon.text.findings import remarks_in
from tenon.text.patch import Chunk, Row
from tenon.text.search_replace import apply_diff, literal_replacement, replace_string
from tenon.text.secrets import value_search
from tenon.text.secrets.redactor import Redactor
from tenon.text.secrets.values import in_secret_file

SECRET = "q7Zr4MadeUp9xK2mW8vB3nT6"


@pytest.mark.parametrize("filler", [" ", ",", "-"])
def test_a_long_run_in_a_secret_file_is_read(filler):
    assert SECRET in in_secret_file(".env", f"a=b{filler * 250_000}c\nTOKEN={SECRET} # mine\n").distinctive


def test_many_lines_with_a_secret_each_are_hidden():
    redactor = Redactor(lambda: b"key")
    line = f"ghp_{SECRET}\n"
    assert redactor.hide_parts(*[line] * 10_000) == [redactor.hide(line)] * 10_000


def test_the_index_finds_each_value_wherever_it_lies(monkeypatch):
    monkeypatch.setattr(value_search, "_PIECE", 64)
    chance = random.Random(1)
    values = ["<" + "".join(chance.choices("ab中é", k=size)) + ">" for size in range(5, 90)]
    text = ""
    spans = set()
    for value in chance.choices(values, k=2000):
        text += "." * chance.randrange(9) + value
        spans.add((len(text) - len(value), len(text)))
    assert set(value_search.find_values(text, frozenset(values))) == spans


def test_a_huge_schema_is_refused():
    with pytest.raises(InvalidSchemaError, match="over 200,000"):
        checked_schema("{}" + " " * 200_000)


@pytest.mark.parametrize("answer", ["```a\n" * 100_000, "```\n" + "`" * 500_000 + "x"], ids=["open", "long"])
def test_fences_that_never_close_are_no_json(answer):
    with pytest.raises(AnswerMismatchError, match="not JSON"):
        fitting_json(answer, "{}")


def test_a_schemas_pattern_is_checked_but_cannot_run_for_ever(monkeypatch):
    schema = '{"pattern": "^(中+)+$"}'
    assert fitting_json('"中中"', schema) == '"中中"'
    with pytest.raises(AnswerMismatchError, match="does not match"):
        fitting_json('"中!"', schema)
    monkeypatch.setattr(answer_schema, "_TIME_LIMIT", 0.05)
    with pytest.raises(AnswerMismatchError, match="took over"):
        fitting_json(f'"{"中" * 60}!"', schema)


def test_replacing_everywhere_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(literal_replacement, "_MOST_WRITTEN", 100)
    with pytest.raises(ToolError, match="would write over"):
        replace_string("a" * 11, "a", "b" * 10, everywhere=True)
    with pytest.raises(ToolError, match="would write over"):
        apply_diff("a" * 11, f"<<<<<<< SEARCH\na\n=======\n{'b' * 10}\n>>>>>>> REPLACE\n", everywhere=True)


def test_a_long_edit_must_have_the_files_own_quotes():
    new = "b" * 20_001
    assert replace_string("‘a’", "‘a’", new).text == new
    with pytest.raises(ToolError, match="Copy the text exactly"):
        replace_string("‘a’", "'a'", new)


def test_a_patch_for_lines_that_repeat_too_often_is_refused(monkeypatch):
    monkeypatch.setattr(patch_application, "_MOST_LINES_COMPARED", 1000)
    chunk = Chunk(rows=[*[Row(" ", "a")] * 50, Row("-", "b")])
    with pytest.raises(ToolError, match="repeat too often"):
        patch_application.apply_chunks("a\n" * 100 + "b\n", [chunk], "a.txt", [])


def test_long_runs_of_markup_in_a_reply_are_prose():
    reply = f"{'*' * 300_000}\n{'~' * 300_000}`"
    assert list(remarks_in(reply, lambda _: None)) == []
    assert split_calls(reply, [], cut_off=False) == (reply, [])


@pytest.mark.parametrize(
    ("code", "uses"),
    [
        ("(" * 100 + "a" + ")" * 100, 2),
        ("(" * 600 + "a" + ")" * 600, 0),
        ("[" + "a," * 3000 + "]", 0),
        ("a\n" * 5000, 0),
    ],
    ids=["ordinary", "deep", "wide", "many"],
)
def test_names_are_not_followed_in_code_of_extreme_shape(code, uses):
    source = parse_source("file:///a.py", ["a = 1\n", *code.splitlines(keepends=True)])
    assert len(occurrences(source, "a")) == uses


def test_a_lead_in_needs_its_colon_however_long_it_is():
    words = "Here is the " + "code " * 100_000
    assert LEAD_IN.match(f"{words}:\nx") and not LEAD_IN.match(words)


def test_an_instruction_may_hold_a_long_run_of_spaces():
    text = f"a{' ' * 1980}b"
    assert instruction_in(f"/* tenon: {text} */ ") == text
