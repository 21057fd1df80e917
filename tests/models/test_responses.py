import pytest

from support import Reply, Think, call
from support.chat_service import refuses
from support.openai_streams import SEALED
from support.service_rules import RULES, rules_of, within

LIST = call("list_files", path=".")


@pytest.fixture(autouse=True)
def configured(project, compatible, monkeypatch):
    monkeypatch.setattr("tenon.models.retries.FIRST_WAIT", 0)
    project.configure(provider="openai", base_url=compatible.url, model="m", api="responses")


def routes(compatible):
    return [request.path.removeprefix("/v1/") for request in compatible.requests]


async def test_encrypted_reasoning_goes_back_even_after_a_restart(compatible, drive):
    compatible.script(Reply(Think("Hm."), LIST), Reply("First."), Reply("Second."))
    driver = drive()
    assert (await driver.run()).answer == "First."
    assert "".join(event.text for event in driver.of("thinking")) == "Hm."
    await drive().run(task_id=driver.task_id)
    for body in compatible.bodies[1:]:
        kinds = [item["type"] for item in body["input"]]
        assert kinds[:4] == ["message", "reasoning", "function_call", "function_call_output"]
        assert body["input"][1]["encrypted_content"] == f"{SEALED}Hm." and body["store"] is False


async def test_the_service_can_ask_for_responses(project, compatible, drive):
    (project.home / "config.toml").unlink()
    compatible.rules = rules_of("openai")
    compatible.script(Reply(LIST), Reply("Done."))
    assert (await drive(provider="openai", base_url=compatible.url, model="m").run()).answer == "Done."
    assert routes(compatible) == ["chat/completions", "responses", "responses"]


async def test_a_chosen_api_is_kept(compatible, drive):
    compatible.rules = rules_of("openai")
    assert "/v1/responses" in (await drive(api="chat").run()).error
    assert set(routes(compatible)) == {"chat/completions"}


async def test_a_task_can_change_its_api(compatible, drive):
    compatible.script(Reply(Think("Hm."), LIST), Reply("First."), Reply("Second."))
    driver = drive()
    await driver.run()
    assert (await drive(api="chat").run(task_id=driver.task_id)).answer == "Second."
    assert SEALED not in str(compatible.bodies[-1])


@pytest.mark.parametrize(
    ("refusal", "dropped"),
    [
        ("Your organization must be verified to generate reasoning summaries.", "reasoning"),
        ("Encrypted content is not supported with this model.", "include"),
    ],
)
async def test_what_an_account_or_a_model_lacks_is_left_out(compatible, drive, refusal, dropped):
    compatible.script(refuses(refusal), Reply(Think("Hm."), LIST), Reply("Done."))
    assert (await drive().run()).answer == "Done."
    assert [dropped in body for body in compatible.bodies] == [True, False, False]
    assert all("encrypted_content" in one for one in within(compatible.bodies[-1]["input"], "reasoning"))


async def test_a_call_that_is_cut_off_does_not_run(project, compatible, drive):
    half = call("write_to_file")
    half.raw = '{"path": "a.txt", "content": "ha'
    compatible.script(Reply(half, stop="max_output_tokens"), Reply("Done."))
    await drive(yes=True).run()
    (result,) = within(compatible.bodies[-1]["input"], "function_call_output")
    assert "output limit" in result["output"] and not project.exists("a.txt")


@pytest.mark.parametrize(
    "events", [[], [{"type": "error", "code": "server_error", "message": "Oops.", "sequence_number": 0}]]
)
async def test_a_stream_that_fails_is_asked_again(compatible, drive, events):
    compatible.script(events, Reply("Done.", usage={"input_tokens": 100, "cache_read_input_tokens": 60}))
    driver = drive()
    assert (await driver.run()).answer == "Done." and len(driver.of("retrying")) == 1
    spent = driver.of("usage")[-1].task
    assert (spent.input, spent.cached, spent.output) == (100, 60, 20)


PATCH = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch"


def kinds_of_patches(body):
    """Return how the tool is declared, and how its calls and their outputs are sent."""
    declared = [tool["type"] for tool in body["tools"] if tool["name"] == "apply_patch"]
    return declared + [item["type"] for item in body["input"] if "call_id" in item]


async def test_a_patch_is_raw_text_for_gpt_and_json_after_a_change_of_model(project, compatible, drive):
    compatible.rules = [RULES["calls have outputs"], RULES["outputs are of their call's kind"]]
    compatible.script(Reply(call("apply_patch", input=PATCH)), Reply("First."), Reply("Second."))
    driver = drive(model="gpt-6.2-sol", yes=True)
    await driver.run()
    assert project.read("a.txt") == "a\n" and driver.of("call_streaming")[0].tool == "apply_patch"
    assert kinds_of_patches(compatible.bodies[1]) == ["custom", "custom_tool_call", "custom_tool_call_output"]
    assert next(within(compatible.bodies[1], "custom_tool_call"))["input"] == PATCH

    assert (await drive(edit_format="patch").run(task_id=driver.task_id)).answer == "Second."
    assert kinds_of_patches(compatible.bodies[2]) == ["function", "function_call", "function_call_output"]


async def test_a_service_without_custom_tools_gets_a_function(project, compatible, drive):
    refusal = refuses("Invalid value: 'custom'. Supported values are: 'function' and 'mcp'.")
    compatible.script(refusal, Reply(call("apply_patch", input=PATCH)), Reply("Done."))
    await drive(model="gpt-6.2-sol", yes=True).run()
    assert [kinds_of_patches(body)[0] for body in compatible.bodies] == ["custom", "function", "function"]
    assert project.read("a.txt") == "a\n"


async def test_a_patch_that_is_cut_off_does_not_run(project, compatible, drive):
    compatible.script(Reply(call("apply_patch", input=PATCH[:-14]), stop="max_output_tokens"), Reply("Done."))
    await drive(model="gpt-6.2-sol", yes=True).run()
    (result,) = within(compatible.bodies[-1]["input"], "custom_tool_call_output")
    assert "output limit" in result["output"] and not project.exists("a.txt")
