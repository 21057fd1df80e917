"""What single services do, outside the rules that the long task keeps."""

import json

import pytest

from support import HttpError, Reply, Think, call
from support.chat_service import DONE, delta, refuses
from support.images import picture
from support.openai_streams import Commentary
from tenon.config.keys import ApiKey
from tenon.config.settings import ServiceSettings
from tenon.models.failures import Endpoint
from tenon.models.model import ContextOverflowError
from tenon.models.openai.infill import InfillModel
from tenon.models.openai.think_tags import split_unopened


@pytest.fixture
def like_openai(project, compatible, monkeypatch):
    monkeypatch.setattr("tenon.models.retries.FIRST_WAIT", 0)
    project.configure(provider="openai", base_url=compatible.url, model="m")
    return compatible


async def test_arguments_that_are_encoded_twice_are_taken_as_meant(project, like_openai, drive):
    write = call("write_to_file")
    write.raw = json.dumps(json.dumps({"path": "a.txt", "content": 'say "hi"\n'}))
    like_openai.script(Reply(write), Reply("Done."))
    await drive(yes=True).run()
    assert project.read("a.txt") == 'say "hi"\n'


@pytest.mark.parametrize(
    ("text", "thought"),
    [
        ("Hm.\n</think>\n\nYes.", "Hm.\n"),
        ("Hm.</think>Yes.", "Hm."),
        ("It ends with `</think>`.", ""),
        ("The tag </think> closes it.", ""),
        ("Write <think>this</think>\n", ""),
    ],
)
def test_an_unopened_tag_closes_reasoning_unless_it_is_quoted(text, thought):
    assert split_unopened(text) == (thought, "Yes." if thought else text)


async def test_a_call_in_unopened_reasoning_does_not_run(project, like_openai, drive):
    write = call("write_to_file", path="a.txt", content="x").xml()
    like_openai.script(Reply(f"I could do {write}\n</think>\nNo need."))
    assert (await drive(yes=True, tool_format="xml").run()).answer == "No need."
    assert not project.exists("a.txt")


async def test_geminis_malformed_call_is_asked_for_again(like_openai, drive):
    malformed = [delta("function_call_filter: MALFORMED_FUNCTION_CALL"), DONE]
    like_openai.odd = True
    like_openai.script(malformed, Reply("Done."), *[malformed] * 3)
    assert (await drive().run()).answer == "Done."
    assert (await drive().run()).outcome == "failed"


@pytest.mark.parametrize(
    "said",
    [
        "The number of tokens to keep from the initial prompt is greater than the context length "
        "(n_keep: 13055>= n_ctx: 4096).",
        "Trying to keep the first 10136 tokens when context the overflows. However, the model is loaded with "
        "context length of only 4096 tokens, which is not enough.",
        "Cannot truncate prompt with n_keep (11378) >= n_ctx (4096)",
    ],
)
def test_each_of_lm_studios_overflows_tells_the_window(said):
    refusal = Endpoint("url", "m", ApiKey("", "")).refusal(400, {"error": said}, {})
    assert isinstance(refusal, ContextOverflowError) and refusal.window == 4096


async def test_a_prompt_that_ollama_cut_is_not_trusted(project, like_openai, drive):
    def load():
        like_openai.pages["/api/ps"] = {"models": [{"name": "m", "context_length": 4096}]}

    like_openai.pages = {
        "/v1/models": {"data": [{"id": "m", "owned_by": "library"}]},
        "/api/ps": {"models": []},
    }
    project.write("big.py", "x = 1  # some words here\n" * 1500)
    like_openai.script(
        Reply(call("write_to_file", path="a.txt", content="x"), before=load), *[Reply("Done.")] * 2
    )
    driver = drive(yes=True)
    await driver.run("Explain @big.py")
    assert "OLLAMA_CONTEXT_LENGTH" in driver.of("retrying")[0].reason and not project.exists("a.txt")
    assert "with a window of 4,096 tokens," in driver.of("retrying")[0].reason


async def test_a_spending_cap_is_not_tried_again(service, drive):
    service.script(HttpError(429, "enforced_spend_limit_reached"))
    assert "Raise the cap" in (await drive().run()).error and len(service.requests) == 1


async def test_a_failed_look_up_of_limits_is_made_again(like_openai, drive):
    like_openai.pages["/v1/models"] = {"not": "a listing"}
    like_openai.script(Reply("One."), Reply("Two."))
    driver = drive()
    await driver.run()
    like_openai.pages["/v1/models"] = {"data": [{"id": "m", "context_length": 50_000}]}
    await driver.run()
    assert [event.window == 50_000 for event in driver.of("usage")] == [False, True]


async def test_long_writes_stream_eagerly_where_the_service_can(service, drive):
    service.script(HttpError(400, "tools.0.eager_input_streaming: Extra inputs are not permitted"), "Done.")
    await drive().run()
    first, second = (
        {tool["name"] for tool in one.body["tools"] if tool.get("eager_input_streaming")}
        for one in service.requests
    )
    assert "write_to_file" in first and not second


async def test_mistral_fills_in_the_middle_on_its_own_route(compatible):
    compatible.pages["/v1/models"] = {"data": [{"id": "codestral", "owned_by": "mistralai"}]}
    compatible.script([delta("stop", content="middle"), DONE])
    model, said = (
        InfillModel(ServiceSettings(provider="mistral", base_url=compatible.url), ApiKey("", "")),
        [],
    )
    await model.fill("a", "b", 10, said.append)
    await model.close()
    assert (compatible.requests[0].path, said[0].text) == ("/v1/fim/completions", "middle")


async def test_a_preset_gets_its_own_key_and_not_openais(project, compatible, drive, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openais")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "deepseeks")
    compatible.script(Reply("One."), Reply("Two."))
    for provider in ("deepseek", "mistral"):
        await drive(provider=provider, base_url=compatible.url, model="m").run()
    assert compatible.keys == ["deepseeks", "none"]


@pytest.mark.parametrize("scheme", ["socks", "socks5"])
def test_a_socks_proxy_does_not_stop_a_service_that_is_exempt(project, service, dead_url, scheme):
    service.script("Done.")
    proxy = dead_url.replace("http", scheme)
    done = project.tenon("run", "Go", env={"ALL_PROXY": proxy, "all_proxy": proxy})
    assert done.stdout == "Done.\n", done.stderr


async def test_the_user_is_told_when_a_model_cannot_see(project, like_openai, drive):
    project.write("a.png", picture(8, 8))
    like_openai.script(refuses("image input is not supported", 500), Reply("Done."))
    driver = drive()
    assert (await driver.run("See @a.png")).answer == "Done."
    assert "images are left out" in driver.of("notice")[-1].text


async def test_commentary_is_no_answer_and_keeps_its_phase(like_openai, drive):
    remark = Reply(Commentary("I will look."))
    like_openai.script(remark, Reply("Done."), remark, remark, remark)
    assert (await drive(api="responses").run()).answer == "Done."
    assert [item["phase"] for item in like_openai.bodies[1]["input"] if "phase" in item] == ["commentary"]
    assert "only said what it would do" in (await drive(api="responses").run()).error


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "aborted"])
async def test_a_reply_that_deepseek_interrupts_is_asked_for_again(like_openai, drive, reason):
    like_openai.odd = True
    like_openai.script(Reply("Half an", stop=reason), Reply("Whole."))
    assert (await drive().run()).answer == "Whole."


async def test_geminis_thinking_is_counted_and_its_ids_lose_their_prefix(like_openai, drive):
    like_openai.pages["/v1/models"] = {"data": [{"id": "models/gemini-x", "owned_by": "google"}]}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}
    like_openai.script([delta("stop", content="Done."), {"choices": [], "usage": usage}, DONE])
    driver = drive(model="")
    await driver.run()
    assert driver.of("usage")[-1].turn.output == 510 and like_openai.bodies[0]["model"] == "gemini-x"


async def test_a_prompt_that_lm_studio_cut_is_not_trusted(project, like_openai, drive):
    listed = {"key": "m", "max_context_length": 131_072, "loaded_instances": []}

    def load():
        listed["loaded_instances"].append({"id": "m", "config": {"context_length": 4096}})

    like_openai.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "organization_owner"}]}
    like_openai.pages["/api/v1/models"] = {"models": [listed]}
    project.write("big.py", "x = 1  # some words here\n" * 1500)
    write = call("write_to_file", path="a.txt", content="x")
    like_openai.script(Reply(write, before=load), Reply("Done."), Reply("Done."))
    driver = drive(yes=True)
    await driver.run("Explain @big.py")
    assert "Context Length" in driver.of("retrying")[0].reason and not project.exists("a.txt")
    assert "with a window of 4,096 tokens," in driver.of("retrying")[0].reason


async def test_openrouters_alias_of_claude_gets_cache_marks(like_openai, drive):
    like_openai.script(Reply("Done."))
    await drive(model="~anthropic/claude-sonnet-latest").run()
    assert "cache_control" in str(like_openai.bodies[0])


async def test_mistrals_thinking_is_shown(like_openai, drive):
    like_openai.accent = "mistral"
    like_openai.script(Reply(Think("Hm."), "Done."))
    driver = drive()
    assert (await driver.run()).answer == "Done."
    assert driver.of("thinking")[0].text == "Hm."


async def test_plain_reasoning_is_left_out_where_it_is_refused(like_openai, drive):
    refusal = refuses("'messages.2' : property 'reasoning' is unsupported")
    like_openai.script(Reply(Think("Hm."), call("list_files", path=".")), refusal, Reply("Done."))
    assert (await drive().run()).answer == "Done."
    assert [body["messages"][2].get("reasoning") for body in like_openai.bodies[1:]] == ["Hm.", None]
