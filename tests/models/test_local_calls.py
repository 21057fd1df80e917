import json

import pytest

from tenon.config.settings import Settings
from tenon.context.prompt import make_setup
from tenon.core.messages import Message, Text, ToolResult
from tenon.models.edit_formats import EDIT_TOOLS
from tenon.models.local.calls import as_plain_text, with_call
from tenon.models.local.files import SMALL_BELOW
from tenon.models.model import CUT_OFF, ModelReply, ModelRequest
from tenon.text.search_replace import apply_diff

COMPACT = make_setup(Settings(provider="ollama"), 8192, has_mcp=True)
FULL = make_setup(Settings(provider="ollama"), 8193, has_mcp=True)


def plain(*messages):
    return as_plain_text(ModelRequest(COMPACT.system, messages, COMPACT.tools))


def offered(schema):
    return {choice["properties"]["tool"]["const"] for choice in schema["anyOf"]}


@pytest.mark.parametrize(("edit_format", "tool"), EDIT_TOOLS.items())
def test_the_examples_use_the_edit_tool_that_is_offered(edit_format, tool):
    setup = make_setup(Settings(edit_format=edit_format), 8192)
    request, schema = as_plain_text(ModelRequest(setup.system, (), setup.tools))
    assert [name for name in EDIT_TOOLS.values() if name in repr(request.messages)] == [tool]
    assert tool in offered(schema)


def test_a_small_window_gets_a_shorter_prompt_and_fewer_tools():
    assert len(COMPACT.system) < len(FULL.system) / 2
    assert {tool.name for tool in COMPACT.tools} < {tool.name for tool in FULL.tools}


@pytest.mark.parametrize(("size", "expected"), [(100, COMPACT), (SMALL_BELOW, FULL)])
def test_a_local_models_size_chooses_the_prompt(tmp_path, size, expected):
    with (tmp_path / "m.gguf").open("wb") as file:
        file.truncate(size)
    setup = make_setup(Settings(provider="local", model=file.name), 32_768, has_mcp=True)
    assert (setup.system, setup.tools) == (expected.system, expected.tools)


@pytest.mark.parametrize(("new", "after"), [("b = 3", "a = 1\nb = 3\n"), ("", "a = 1\n")])
def test_an_edit_applies_and_is_sent_back_as_the_model_wrote_it(new, after):
    written = json.dumps(
        {"tool": "replace_in_file", "arguments": {"path": "a.py", "old": "b = 2", "new": new}}
    )
    (call,) = with_call(ModelReply((Text(written),))).blocks
    assert apply_diff("a = 1\nb = 2\n", call.arguments["diff"], everywhere=False).text == after
    task = Message("user", (Text("<task>\nFix b.\n</task>"),))
    request, _ = plain(
        task, Message("assistant", (call,)), Message("user", (ToolResult(call.id, "No.", True),))
    )
    assert [message.blocks for message in request.messages[-2:]] == [
        (Text(written),),
        (Text("Error:\nNo.\n\nThe task was: Fix b."),),
    ]
    assert not request.tools


def test_a_call_that_was_cut_off_does_not_run():
    half = '{"tool": "write_to_file", "arguments": {"path": "a.py", "content": "x ='
    (call,) = with_call(ModelReply((Text(half),), "length")).blocks
    assert (call.name, call.arguments, call.fault) == ("write_to_file", {}, CUT_OFF)


def test_mcp_is_offered_only_with_servers():
    details = Text("<environment_details>\n# MCP Servers\nweather\n</environment_details>")
    assert offered(plain(Message("user", (details,)))[1]) - offered(plain()[1]) == {"use_mcp_tool"}


def test_the_task_comes_last_and_the_root_is_left_out():
    details = "<environment_details>\n# Current Working Directory {}Files\na.py\n</environment_details>"
    request, _ = plain(Message("user", (Text("<task>\nGo.\n</task>"), Text(details.format("(/a (b)) ")))))
    assert request.messages[-1].blocks == (Text(details.format("") + "\n\n<task>\nGo.\n</task>"),)
