"""What a chat needs of the server to give messages back, and to say only what is true."""

import pytest

from support import call, done, edit, eventually
from support.editor import FakeEditor
from tenon.agent.slash_commands import submit
from tenon.core.approvals import ApprovalAnswer
from tenon.core.events import Notice, TextDelta
from tenon.core.messages import Image
from tenon.core.user_message import Selection, TextAttachment, UserMessage, attachments_of
from tenon.lsp.plugin.wording import for_plugin

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


@pytest.fixture
def attachments(project):
    project.write("a b.txt", "one\ntwo\n")
    selection = Selection(str(project.root / "a b.txt"), 1, 2, "one\ntwo\n")
    return (selection, TextAttachment("It failed.", "output"), Image("image/png", PIXEL))


async def enter(driver, text):
    return await submit(driver.agent, UserMessage(text), driver.task_id)


async def waiting_approval(driver):
    ((_, approval),) = await eventually(driver.agent.approvals)
    return approval


async def approve(driver):
    approval = await waiting_approval(driver)
    driver.agent.answer(approval.id, ApprovalAnswer("approve"))
    await eventually(lambda: approval.id in [event.id for event in driver.of("approval_settled")])


async def test_take_back_and_rewind_return_a_message_whole(project, service, drive, attachments):
    driver = drive()
    service.script(call("write_to_file", path="new.txt", content="x"), done())
    await driver.start("First", attachments=attachments)
    await waiting_approval(driver)
    await driver.start("Second", driver.task_id, attachments=attachments)
    taken = await enter(driver, "/unqueue")
    assert taken.draft == "Second" and attachments_of(taken.attachments) == attachments
    (selection,) = taken.attachments.selections
    assert (selection.uri, selection.label) == ((project.root / "a b.txt").as_uri(), "a b.txt:1-2")
    await approve(driver)
    await driver.finish()
    assert "m1" not in await driver.agent.turns(None)
    rewound = await drive().agent.rewind(None, 1)
    assert rewound.prompt == "First" and attachments_of(rewound.attachments) == attachments


async def test_a_turn_that_cannot_start_returns_its_message_whole(drive, attachments):
    driver = drive(tool_format="yaml")
    await driver.run(attachments=attachments)
    assert attachments_of(driver.of("message_returned")[0].attachments) == attachments


async def test_a_message_sent_in_mid_turn_is_rewound_with_only_what_followed(
    project, service, drive, attachments, tool_format
):
    project.write("a.txt", "v0\n")
    driver = drive()
    service.script(*[edit("a.txt", f"v{number}", f"v{number + 1}") for number in range(3)], done())
    await driver.start("Begin")
    for text in ("added-1", "added-2"):
        await waiting_approval(driver)
        await driver.start(text, driver.task_id, attachments=attachments)
        await approve(driver)
    await approve(driver)
    await driver.finish()

    rewound = await enter(driver, "/rewind m2")
    assert rewound.draft == "added-2" and attachments_of(rewound.attachments) == attachments
    assert project.read("a.txt") == "v2\n"
    await enter(driver, "/rewind m1")
    assert project.read("a.txt") == "v1\n"
    other = drive()
    await other.agent.redo(None)
    assert project.read("a.txt") == "v2\n"
    events = await other.agent.history(None)
    assert [event.text for event in events if event.type == "user_said"] == ["added-1"]
    assert events[-1].type == "turn_ended"

    service.script(done())
    await other.run("Go on", task_id="last")
    assert "added-1" in service.last.text and "added-2" not in service.last.text
    assert "v3" not in service.last.text
    await other.agent.undo(None)
    assert project.read("a.txt") == "v0\n"
    await other.agent.redo(None)
    assert project.read("a.txt") == "v2\n"


async def test_a_switch_to_plan_in_mid_turn_ends_with_a_plan_to_carry_out(service, drive):
    driver = drive()
    service.script(call("write_to_file", path="new.txt", content="x"), done("The plan."), done("Done."))
    await driver.start()
    approval = await waiting_approval(driver)
    await driver.agent.set_mode(driver.task_id, "plan")
    driver.agent.answer(approval.id, ApprovalAnswer("reject"))
    await driver.finish()
    assert driver.states[-1].plan_ready
    await enter(driver, "/go")
    await driver.finish()
    await driver.agent.set_mode(driver.task_id, "plan")
    assert not driver.states[-1].plan_ready


async def test_a_subagents_view_shows_what_it_waits_for(service, drive):
    driver = drive()
    viewer = drive(beside=driver)
    writes = [call("write_to_file", path=name, content="x") for name in ("a.txt", "b.txt")]
    service.script(call("run_subagent", prompt="job", agent="general"), *writes, done(), done())
    await driver.start()
    approval = await waiting_approval(driver)
    child = driver.of("tool_started")[0].subagent
    snapshot = await viewer.agent.snapshot(child)
    assert snapshot.state.waiting == "approval" and [review.id for review in snapshot.reviews] == [
        approval.id
    ]
    (call_started,) = [event for event in snapshot.events if event.type == "tool_started"]
    assert (snapshot.events[-1].approval.id, snapshot.events[-1].approval.call_id) == (
        approval.id,
        call_started.id,
    )

    heard = []
    viewer.client.on_event = lambda task_id, event: heard.append((task_id, event.type))
    await approve(driver)
    await approve(driver)
    await driver.finish()
    about_approvals = [kind for task_id, kind in heard if task_id == child and kind.startswith("approval")]
    assert about_approvals == ["approval_settled", "approval_asked", "approval_settled"]


async def test_changes_count_as_undone_only_if_some_were(service, drive):
    driver = drive(yes=True)
    service.script(call("write_to_file", path="new.txt", content="x"), done(), done())
    await driver.run()
    await driver.run("Just talk", task_id=driver.task_id)
    await driver.agent.rewind(None, 2)
    assert driver.states[-1].can_redo and not driver.states[-1].undone
    await driver.agent.undo(None)
    assert driver.states[-1].undone


async def test_a_tasks_model_is_the_one_that_answers_next(service, drive):
    driver = drive()
    service.script(done())
    await driver.run()
    state = driver.states[-1]
    assert state.gauge == f"{state.model} · {state.usage}"
    assert await driver.agent.model_of(driver.task_id) == state.model
    await enter(driver, "/model another")
    assert await drive().agent.model_of(driver.task_id) == "another"


async def test_context_comes_as_data_too(project, service, drive):
    project.write("AGENTS.md", "Be brief.\n")
    driver = drive()
    service.script(done())
    await driver.run()
    result = await enter(driver, "/context")
    rules = result.context.sections[0]
    assert (rules.title, rules.rows[0].source) == ("Rules", "AGENTS.md") and rules.rows[0].tokens > 0
    assert (
        0 < sum(part.tokens for part in result.context.parts) <= result.context.used < result.context.window
    )
    assert f"AGENTS.md  {rules.rows[0].tokens} tokens" in result.notice


async def test_undo_says_to_save_a_moved_file_and_sends_no_editor_to_a_terminal(project, service, drive):
    project.write("a.txt", "one\n")
    editor = FakeEditor(project.root)
    driver = drive(editor=editor, yes=True)
    service.script(call("move_file", path="a.txt", new_path="b.txt"), done())
    await driver.run()
    editor.open("b.txt")
    editor.type("b.txt", "one, and mine\n")
    report = await driver.agent.undo(None)
    assert "Save it" in report.message and "`tenon undo --skip`" in report.message
    assert for_plugin(report).message.endswith("give it up with `/undo skip`.")
    editor.save("b.txt")
    assert (await driver.agent.undo(None)).complete and project.read("a.txt") == "one, and mine\n"


def test_only_tenons_own_words_are_reworded_for_an_editor():
    text = "Run `tenon setup`, or `tenon discard 0123abcd`."
    assert for_plugin(Notice(text)).text == "Run `/setup`, or `/discard`."
    assert for_plugin(TextDelta(text)).text == text
