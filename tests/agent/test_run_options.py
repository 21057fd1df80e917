"""What `--allow-all` and `--schema` do to a turn."""

import json

import pytest

from support import call, done
from tenon.config.settings import Settings
from tenon.core.errors import UsageError
from tenon.core.run_options import RunOptions
from tenon.policy.action import Action
from tenon.policy.decide import Allow, Ask, Policy, Refuse, decide
from tenon.text.answer_schema import AnswerMismatchError, InvalidSchemaError, checked_schema, fitting_json
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files

COUNT = json.dumps({"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]})
SECRET = "q7Zp2LmX9vRt4Kd8Wn3B"


def with_options(driver, **options):
    driver.client.run_options = RunOptions(**options)
    return driver


@pytest.mark.parametrize(
    ("mode", "action", "verdict"),
    [
        ("act", Action("command", "", command="rm x", always_ask=True), Allow),
        ("act", Action("command", "", command="git push"), Refuse),
        ("act", Action("command", "", command="ls", hook="deny"), Refuse),
        ("act", Action("command", "", command="ls", hook="ask"), Ask),
        ("plan", Action("edit", ""), Refuse),
    ],
)
def test_allow_all_leaves_refusals_and_hooks_standing(project, editor, mode, action, verdict):
    settings = Settings(deny_commands=["git push"])
    policy = Policy(mode, settings, Bounds(project.root), Files(project.root, editor), allow_all=True)
    assert isinstance(decide(action, policy), verdict)


async def test_allow_all_reads_a_secret_file_without_its_values_and_lasts_one_turn(project, service, drive):
    project.write("a/b/.env", f"DB_PASSWORD={SECRET}\n")
    service.script(*[call("read_file", path="a/b/.env"), "Done."] * 2)
    bold = with_options(drive(attended=False), allow_all=True)
    assert not (await bold.run()).refused
    assert "DB_PASSWORD=[secret-" in service.last.result.text and SECRET not in service.last.text
    assert (await drive(beside=bold, attended=False).run(task_id=bold.task_id)).refused


async def test_no_settings_give_allow_all(project, service, drive):
    project.configure(allow_all=True)
    service.script(call("execute_command", command="touch ran", requires_approval=True), "Done.")
    driver = drive(attended=False, yes=True, allow_all=True)
    driver.client.editor_settings = {"allow_all": True}
    assert (await driver.run()).refused and not project.exists("ran")


async def test_a_joining_message_brings_neither_allow_all_nor_a_schema(project, service, drive):
    question = call("ask_followup_question", question="Now?")
    service.script(question, call("execute_command", command="touch ran"), "Done.")
    first = drive(answers=["reject"])
    task_id = await first.start()
    await first.until("question_asked")
    with pytest.raises(UsageError, match="without that schema"):
        await with_options(drive(beside=first), answer_schema=COUNT).start("Yes.", task_id)
    await with_options(drive(beside=first), allow_all=True).start("Yes.", task_id)
    await first.finish()
    assert first.approvals and not project.exists("ran")
    assert any("--allow-all" in notice.text for notice in first.of("notice"))


async def test_a_misfit_is_sent_back_and_the_schema_lasts_one_turn(service, drive, tool_format):
    service.script(done('{"count": "three"}'), done('```json\n{"count": 3}\n```'), done("Free words."))
    driver = with_options(drive(), answer_schema=COUNT)
    assert (await driver.run()).answer == '{"count": 3}'
    assert COUNT in service.requests[0].text
    assert "$.count: 'three' is not of type 'integer'" in service.last.news
    assert (await drive(beside=driver).run(task_id=driver.task_id)).answer == "Free words."
    assert "No schema applies" in service.last.news
    service.script(done('{"count": 4}'))
    assert (await driver.run(task_id=driver.task_id)).answer == '{"count": 4}'
    assert COUNT in service.last.news


async def test_an_answer_that_never_fits_is_not_given(service, drive):
    service.script(*["Three."] * 4)
    ending = await with_options(drive(), answer_schema=COUNT).run()
    assert (ending.outcome, ending.answer, len(service.requests)) == ("limit", "", 4)


async def test_a_subagent_answers_freely_and_a_result_may_be_an_object(service, drive):
    service.script(call("run_subagent", agent="explore", prompt="Count."), "Three.", done({"count": 3}))
    assert (await with_options(drive(), answer_schema=COUNT).run()).answer == '{"count": 3}'
    assert COUNT not in service.requests[1].text


@pytest.mark.parametrize(
    ("answer", "line"),
    [
        ('Here it is:\r\n```json\r\n{"a":\r\n "中"}\r\n```\r\nEnjoy.', '{"a": "中"}'),
        ("```sh\nls\n```\nSo:\n```\n[1]\n```", "[1]"),
        ("```json [1]```", "[1]"),
        ('```json\n{"a": "```x```"}\n```', '{"a": "```x```"}'),
        ('"\u202e\x7f"', '"\\u202e\\u007f"'),
        ("null", "null"),
        (
            '{"n":[12345678901234567890.123456789,1.50,1E-7]}',
            '{"n": [12345678901234567890.123456789, 1.50, 1E-7]}',
        ),
    ],
)
def test_an_answer_becomes_one_printable_line(answer, line):
    assert fitting_json(answer, "{}") == line


def test_a_fraction_that_a_float_would_lose_is_no_integer():
    assert fitting_json("2.0", '{"type": "integer"}') == "2.0"
    with pytest.raises(AnswerMismatchError):
        fitting_json("12345678901234567890.5", '{"type": "integer"}')


@pytest.mark.parametrize("answer", ["NaN", "1e999", "{} and more", ""])
def test_only_strict_json_fits(answer):
    with pytest.raises(AnswerMismatchError):
        fitting_json(answer, "{}")


@pytest.mark.parametrize(
    "schema",
    [
        "",
        "[]",
        "7",
        '{"type": "text"}',
        '{"$schema": 1}',
        '{"$id": 1}',
        '{"pattern": "("}',
        '{"$ref": "#"}',
        '{"items": {"$ref": "#/$defs/gone"}}',
        '{"items": {"$ref": "other.json"}}',
    ],
)
def test_an_unusable_schema_is_refused(schema):
    with pytest.raises(InvalidSchemaError):
        checked_schema(schema)


def test_a_reference_is_never_fetched(service):
    with pytest.raises(InvalidSchemaError, match="not fetched"):
        checked_schema(json.dumps({"properties": {"a": {"$ref": f"{service.url}/schema.json"}}}))


def test_an_older_draft_may_refer_to_itself():
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"name": {"type": "string"}},
        "items": [{"$ref": "#/definitions/name"}, {"$ref": "#"}],
    }
    with pytest.raises(AnswerMismatchError, match=r"\$\[1\]\[0\]"):
        fitting_json('["a", [1]]', checked_schema(json.dumps(schema)))
