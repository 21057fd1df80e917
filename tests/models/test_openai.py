import contextlib
import json

import pytest

from support.chat_service import DONE, ChatService, Plain, delta, piece, refuses, says
from tenon.config.settings import ServiceSettings
from tenon.core.errors import TenonError
from tenon.core.events import TextDelta, ThinkingDelta
from tenon.core.messages import Image, Message, Text, Thinking, ToolCall, ToolResult, ToolSpec, Usage
from tenon.models.model import CUT_OFF, ContextOverflowError, ModelRequest, TokenLimits, TransientModelError
from tenon.models.openai.think_tags import ThinkSplitter
from tenon.models.providers import ModelPool

HELLO = Message("user", (Text("Hello."), Text("Details.")))
A, B = '{"path": "a"}', '{"path": "b"}'


@pytest.fixture
def chat():
    with contextlib.closing(ChatService()) as chat:
        yield chat


@pytest.fixture
async def open_model(chat, tmp_path):
    models, usual = ModelPool(), {"provider": "openai", "base_url": chat.url, "model": "m"}
    yield lambda **settings: models.get(ServiceSettings(**usual | settings), tmp_path)
    await models.close()


@pytest.fixture
def ask(open_model):
    async def ask(*messages, model="m", **options):
        request = ModelRequest("Be brief.", [HELLO, *messages], [ToolSpec("read", "Reads.")], **options)
        return await (await open_model(model=model)).reply(request, lambda event: None)

    return ask


def calls(reply):
    return [block for block in reply.blocks if isinstance(block, ToolCall)]


def answered(reply, **options):
    results = tuple(ToolResult(call.id, "Text.", **options) for call in calls(reply))
    return Message("assistant", reply.blocks), Message("user", results)


async def test_a_task_runs_in_both_tool_formats(project, drive, chat, tool_format):
    project.write("a.txt", "秘密\n")
    native = [piece("read_file", json.dumps({"path": "a.txt"}), index=0), DONE]
    chat.script(native if tool_format == "native" else says("<read_file><path>a.txt</path></read_file>"))
    chat.script(says("Read."))
    assert (await drive(provider="openai", base_url=chat.url, model="m").run()).answer == "Read."
    first, second = chat.bodies
    assert ("tools" in first) == (tool_format == "native")
    assert second["messages"][:2] == first["messages"]
    assert "秘密" in second["messages"][3]["content"]


@pytest.mark.parametrize(
    "chunks",
    [
        [piece("read", index=0, id="x"), piece("read", index=1, id="y"),
         piece(None, A, index=0), piece(None, B, index=1)],
        [piece("read", A), piece("read", B)],
        [piece("read", A, index=0, id="x"), piece("read", B, index=0, id="y")],
        [piece("read", A, index=0, id="x"), piece("read", B, index=1, id="x")],
        [piece("read", index=0), piece(None, A, index=0), piece("read", index=0), piece(None, B, index=0)],
        [piece("read", A[:9], id="x"), piece("read", A[9:], id="x"), piece("read", B, id="y")],
        [piece("read", A[:9], index=0), piece(None, A[9:], index=1), piece("read", B, index=2)],
        [piece("read", {"path": "a"}, index=0), piece("read", {"path": "b"}, index=1)],
    ],
)  # fmt: skip
async def test_calls_are_told_apart_and_get_ids_of_their_own(chat, ask, chunks):
    chat.odd = True
    chat.script([*chunks, DONE], [*chunks, DONE])
    first = await ask()
    both = calls(first) + calls(await ask(*answered(first)))
    assert [(call.name, call.arguments["path"]) for call in both] == [("read", "a"), ("read", "b")] * 2
    assert len({call.id for call in both} - {""}) == 4


async def test_a_call_that_is_cut_off_does_not_run(chat, ask):
    chat.script([piece("read", A[:9], index=0), delta("length")])
    assert calls(await ask())[0].fault == CUT_OFF


@pytest.mark.parametrize(
    ("ending", "failure"),
    [
        ([], TransientModelError),
        (["{not json"], TransientModelError),
        ([delta("error"), DONE], TransientModelError),
        ([{"error": {"code": 502, "message": "Upstream failed"}}, DONE], TransientModelError),
        (
            [{"error": {"code": 400, "message": "maximum context length is 8192 tokens"}}],
            ContextOverflowError,
        ),
    ],
)
async def test_a_stream_that_fails_gives_no_reply(chat, ask, ending, failure):
    chat.odd = True
    chat.script([piece("read", A), *ending])
    with pytest.raises(failure):
        await ask()


async def test_an_empty_account_is_not_asked_again(chat, drive):
    chat.script(refuses("You exceeded your current quota", 429, code="insufficient_quota"))
    assert "credit" in (await drive(provider="openai", base_url=chat.url, model="m").run()).error
    assert len(chat.bodies) == 1


async def test_a_service_need_not_stream(chat, ask):
    chat.script(Plain(200, {"choices": [{"message": {"content": "Hi."}}]}))
    assert (await ask()).blocks == (Text("Hi."),)
    assert chat.bodies[0]["messages"][1] == {"role": "user", "content": "Hello.\n\nDetails."}


async def test_another_kind_of_service_is_not_taken_for_a_silent_model(chat, ask):
    chat.script(Plain(200, {"status": "ok"}))
    with pytest.raises(TenonError, match="base_url"):
        await ask()


async def test_tokens_and_cost_are_read(chat, ask):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}
    usage["prompt_tokens_details"] = {"cached_tokens": 80}
    chat.script([delta("stop", content="Hi."), {"choices": [], "usage": usage | {"cost": 0.25}}, DONE])
    reply = await ask()
    assert (reply.usage, reply.cost) == (Usage(20, 5, 80), 0.25)


def detail(**fields):
    return [{"type": "reasoning.text", "index": 0, **fields}]


@pytest.mark.parametrize(
    ("chunks", "sent_back"),
    [
        ([delta(reasoning_content="H"), delta(reasoning_content="m.")], {"reasoning_content": "Hm."}),
        ([delta(reasoning="Hm.")], {"reasoning": "Hm."}),
        ([delta(content="<thi"), delta(content="nk>Hm.</think>\n\n")], {}),
        (
            [delta(reasoning=text, reasoning_details=detail(text=text)) for text in ("H", "m.")]
            + [delta(reasoning_details=detail(signature="s"))],
            {"reasoning_details": detail(text="Hm.", signature="s")},
        ),
    ],
)
async def test_reasoning_is_kept_apart_and_sent_back_where_needed(chat, ask, chunks, sent_back):
    chat.script([*chunks, piece("read", A, index=0, extra_content={"signed": 1}), DONE], says("Hi."))
    reply = await ask()
    assert reply.blocks[0] == Thinking("Hm.")
    await ask(*answered(reply))
    message = chat.bodies[1]["messages"][2]
    assert message.pop("tool_calls")[0]["extra_content"] == {"signed": 1}
    assert message == {"role": "assistant", "content": None} | sent_back


@pytest.mark.parametrize(
    ("text", "thought", "said"),
    [("\n<think>a < b</think>\n\nc", "a < b", "c"), ("A <think>", "", "A <think>"), ("<th", "", "<th")],
)
def test_think_tags_are_found_wherever_the_chunks_end(text, thought, said):
    for size in range(1, len(text) + 1):
        splitter = ThinkSplitter()
        events = [one for at in range(0, len(text), size) for one in splitter.feed(text[at : at + size])]
        events += splitter.finish()
        found = [
            "".join(one.text for one in events if isinstance(one, kind))
            for kind in (ThinkingDelta, TextDelta)
        ]
        assert found == [thought, said]


async def test_what_a_service_refuses_is_given_up_for_good(chat, ask):
    chat.script(
        refuses("Unrecognized request argument supplied: stream_options"),
        refuses("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        refuses("max_tokens is too large: 16384. This model supports at most 4096 completion tokens"),
        says("One."),
        says("Two."),
    )
    await ask()
    await ask()
    assert chat.bodies[-1]["max_completion_tokens"] == 4096
    assert not chat.bodies[-1].keys() & {"max_tokens", "stream_options"}


async def test_images_follow_the_results_unless_the_model_is_blind(chat, ask):
    chat.script([piece("read", A, index=0), DONE], refuses("image input is not supported", 500), says("Hi."))
    await ask(*answered(await ask(), images=(Image("image/png", "QUJD"),)))
    result, shown = chat.bodies[1]["messages"][-2:]
    assert result["content"] == "Text."
    assert shown["content"][-1]["image_url"]["url"] == "data:image/png;base64,QUJD"
    assert "left out" in chat.bodies[2]["messages"][-1]["content"]


@pytest.mark.parametrize(("quick", "marks"), [(False, 2), (True, 0)])
async def test_claude_gets_cache_marks(chat, ask, quick, marks):
    chat.script(says("Hi."))
    await ask(model="anthropic/claude-sonnet-5.6", quick=quick)
    assert str(chat.bodies[0]).count("cache_control") == marks


@pytest.mark.parametrize(
    ("told", "limits"),
    [
        ({"context_length": 9000, "top_provider": {"max_completion_tokens": 500}}, TokenLimits(9000, 500)),
        ({"max_model_len": 4096}, TokenLimits(4096)),
        ({"owned_by": "library"}, TokenLimits(2048)),
        ({"top_provider": "odd"}, TokenLimits()),
    ],
)
async def test_the_only_model_is_chosen_and_its_limits_are_read(chat, open_model, told, limits):
    chat.pages["/v1/models"] = {"data": [{"id": "only"} | told]}
    chat.pages["/api/ps"] = {"models": [{"name": "only", "context_length": 2048}]}
    model = await open_model(model="")
    assert (await model.limits(), model.name) == (limits, "only")


async def test_several_models_are_listed_when_none_is_chosen(chat, ask):
    chat.pages["/v1/models"] = {"data": [{"id": "one"}, {"id": "two"}]}
    with pytest.raises(TenonError, match="one, two"):
        await ask(model="")
