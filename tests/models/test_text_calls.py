"""Calls that a service leaves in the text, as llama-server does with SmolLM3."""

import pytest

from support import Reply
from support.chat_service import delta
from tenon.core.messages import ToolCall, ToolSpec
from tenon.models.model import CUT_OFF, ModelRequest
from tenon.models.openai.reply import ChatCompletionsStreamParser
from tenon.models.openai.text_calls import write_call

READ = write_call("read_file", {"path": "a.txt"})


def read(text, size, finish="stop"):
    """Return the text that was shown, and the calls."""
    events = []
    reader = ChatCompletionsStreamParser(ModelRequest("", [], [ToolSpec("read_file", "", {})]), events.append)
    for start in range(0, len(text), size):
        reader.feed(delta(content=text[start : start + size]))
    reader.feed(delta(finish))
    calls = [block for block in reader.reply().blocks if isinstance(block, ToolCall)]
    return "".join(event.text for event in events), calls


@pytest.mark.parametrize("prose", ["", "\n", "I will look.\n", "```\ncode\n```\n", f"Like\n{READ}\nSo:\n"])
@pytest.mark.parametrize("count", [1, 2])
def test_calls_that_end_a_reply_are_taken_and_not_shown(prose, count):
    for size in (1, 5, 1000):
        shown, calls = read(prose + f"{READ}\n" * count, size)
        assert shown == prose
        assert [(call.arguments, call.fault) for call in calls] == [({"path": "a.txt"}, "")] * count


@pytest.mark.parametrize(
    "text",
    [
        f"A call looks like {READ}",
        f"{READ}\nThat is how a call looks.",
        f"```\n{READ}\n```",
        f"~~~xml\n{READ}",
        f"````\n```\n{READ}",
        f"> {READ}",
        f"Indented:\n\n    {READ}",
        write_call("undeclared", {}),
        "<tool_call>[1]</tool_call>",
        "It starts with\n<tool_",
    ],
)
def test_any_other_call_stays_text(text):
    for size in (1, 5, 1000):
        assert read(text, size) == (text, [])


def test_a_broken_call_goes_back_to_the_model():
    assert read(READ[:-20], 5, "length")[1][0].fault == CUT_OFF
    assert "not valid JSON" in read(READ.replace("}}", "}"), 5)[1][0].fault


@pytest.mark.parametrize("mode", ["act", "plan"])
async def test_such_a_call_passes_the_gate_and_the_model_sees_it_again(project, compatible, drive, mode):
    properties = {"default_generation_settings": {"n_ctx": 32_000}}
    compatible.pages["/props"] = properties | {"chat_template_caps": {"supports_tool_calls": False}}
    compatible.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "llamacpp"}]}
    write = write_call("write_to_file", {"path": "a.txt", "content": "x"})
    compatible.script(Reply(write), Reply("Done."))
    project.configure(provider="openai", base_url=compatible.url, model="m")
    await drive(yes=True).run(mode=mode)
    assert project.exists("a.txt") == (mode == "act")
    assert compatible.bodies[1]["messages"][2]["content"] == write
