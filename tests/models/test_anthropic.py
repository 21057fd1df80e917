import pytest

from support import HttpError, Reply, call, done
from tenon.models import retries


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0)


@pytest.mark.parametrize(
    ("key", "outcome"), [("", "misconfigured"), ("clé", "misconfigured"), ("stale", "failed")]
)
async def test_a_bad_key_is_named_and_not_retried(service, drive, monkeypatch, key, outcome):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    ending = await drive().run()
    assert ending.outcome == outcome and "ANTHROPIC_API_KEY" in ending.error
    assert len(service.requests) == (outcome == "failed")


@pytest.mark.parametrize("source", [{"api_key_env": "OTHER_KEY"}, {"api_key_command": "echo scripted-key"}])
async def test_the_key_can_come_from_elsewhere(service, drive, monkeypatch, source):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("OTHER_KEY", service.key)
    service.script("Hello.")
    assert (await drive(**source).run()).answer == "Hello."


async def test_an_unknown_model_is_named(service, drive):
    service.script(HttpError(404))
    ending = await drive(model="no-such-model").run()
    assert ending.outcome == "failed" and "`no-such-model`" in ending.error


async def test_an_unreachable_service_is_named(drive, dead_url):
    ending = await drive(base_url=dead_url).run()
    assert ending.outcome == "failed" and dead_url in ending.error and "base_url" in ending.error


@pytest.mark.parametrize("status", [429, 500, 529])
async def test_a_busy_service_is_asked_again(service, drive, status):
    service.script(HttpError(status), "Hello.")
    driver = drive()
    assert (await driver.run()).answer == "Hello."
    assert str(status) in driver.of("retrying")[0].reason


@pytest.mark.parametrize("fault", ["drop", "end", "garbage", "overloaded_error"])
async def test_a_broken_stream_runs_nothing_and_is_asked_again(project, service, drive, tool_format, fault):
    write = call("write_to_file", path="a.txt", content="x")
    service.script(Reply(write, "More to come. " * 50, fault=fault), "Hello.")
    assert (await drive(yes=True).run()).answer == "Hello."
    assert service.requests[0].body == service.requests[1].body
    assert not project.exists("a.txt")


@pytest.mark.parametrize(
    ("errors", "hint"),
    [([HttpError(500)] * 8, "8 attempts"), ([HttpError(429, headers={"retry-after": 3600})], "60 minutes")],
)
async def test_retries_are_bounded(service, drive, errors, hint):
    service.script(*errors)
    assert hint in (await drive().run()).error


async def test_a_large_call_shows_progress_and_arrives_whole(project, service, drive, tool_format):
    content = "".join(f"第 {number} 行 🙂\n" for number in range(2000))
    service.script(Reply(call("write_to_file", path="big.txt", content=content), chunk=97), done())
    driver = drive(yes=True)
    await driver.run()
    assert project.read("big.txt") == content
    assert 10 < len(driver.of("call_streaming")) < 100


async def test_each_request_marks_what_the_last_one_cached(service, drive):
    service.script(call("list_files", path="."), call("list_files", path="."), done())
    await drive().run()
    marks = ["cache_control" in message["content"][-1] for message in service.last.body["messages"]]
    assert marks == [False, False, True, False, True]


async def test_a_stalled_stream_is_asked_again(service, drive, monkeypatch):
    monkeypatch.setattr("tenon.models.failures.LOCAL_STALLED_AFTER", 1.0)
    service.script(Reply("Half of it. " * 20, fault="stall"), "All of it.")
    assert (await drive().run()).answer == "All of it."


async def test_the_wait_that_the_service_asks_for_is_shown_and_can_be_cancelled(service, drive):
    service.script(HttpError(429, headers={"retry-after": "200"}))
    driver = drive()
    await driver.start()
    assert (await driver.until("retrying")).seconds == 200
    driver.agent.cancel()
    assert (await driver.finish()).outcome == "cancelled"
