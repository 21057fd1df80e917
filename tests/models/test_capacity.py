import contextlib

import pytest

from support.chat_service import ChatService, refuses
from tenon.config.keys import ApiKey
from tenon.config.settings import ServiceSettings
from tenon.core.messages import Message, Text
from tenon.models.failures import Endpoint
from tenon.models.model import ContextOverflowError, ModelRequest, TokenLimits
from tenon.models.providers import connect

HELLO = [Message("user", (Text("Hello."),))]
STOP = [{"type": "message_stop"}]


@pytest.fixture
def chat():
    with contextlib.closing(ChatService()) as chat:
        yield chat


@contextlib.asynccontextmanager
async def claude(chat, **settings):
    model = connect(ServiceSettings(base_url=chat.root, model="m", **settings), ApiKey("k", "test"))
    yield model
    await model.close()


@pytest.mark.parametrize(
    ("status", "error", "window"),
    [
        (400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}, 200_000),
        (400, {"message": "input length and `max_tokens` exceed context limit: 190 + 900 > 1024"}, 1024),
        (413, {"message": "Request exceeds the maximum size"}, None),
        (400, {"message": "This model's maximum context length is 8192 tokens. However, you"}, 8192),
        (400, {"message": "This endpoint's maximum context length is 131,072 tokens."}, 131_072),
        (400, {"message": "Your input exceeds the context window of this model."}, None),
        (400, {"message": "The prompt (length 5000) is longer than the maximum model length of 4096."}, 4096),
        (500, {"message": "Too long", "type": "exceed_context_size_error", "n_ctx": 512}, 512),
    ],
)
def test_an_overflow_is_known_in_any_wording(status, error, window):
    refusal = Endpoint("url", "m", ApiKey("k", "test")).refusal(status, {"error": error}, {})
    assert isinstance(refusal, ContextOverflowError) and refusal.window == window


async def test_limits_and_thinking_come_from_the_service(chat):
    types = {"adaptive": {"supported": True}, "disabled": {"supported": True}}
    told = {"max_input_tokens": 1_000_000, "max_tokens": 32_000}
    chat.pages["/v1/models/m"] = told | {"capabilities": {"thinking": {"types": types}}}
    chat.script(STOP, STOP)
    async with claude(chat) as model:
        await model.reply(ModelRequest("System.", HELLO), print)
        await model.reply(ModelRequest("System.", HELLO, max_tokens=50, quick=True), print)
        assert await model.limits() == TokenLimits(1_000_000, 32_000)
    usual, quick = chat.bodies
    assert (usual["max_tokens"], usual["thinking"]) == (32_000, {"type": "adaptive", "display": "summarized"})
    assert (quick["max_tokens"], quick["thinking"]) == (50, {"type": "disabled"})
    assert "cache_control" not in str(quick) and len(chat.asked) == 1


async def test_a_silent_service_teaches_its_output_limit_by_refusing(chat):
    chat.script(refuses("max_tokens: 8000 > 4096, which is the maximum allowed"), STOP)
    async with claude(chat, context_window=32_000) as model:
        await model.reply(ModelRequest("System.", HELLO), print)
    assert [body["max_tokens"] for body in chat.bodies] == [8000, 4096]
    assert "thinking" not in chat.bodies[0]
