import json
import os
import shlex
import sys

import pytest

from support import Reply, call, done, edit, eventually, require
from tenon.core.approvals import ApprovalAnswer
from tenon.core.user_message import Selection
from tenon.policy.hooks.hooks import MOST_RETURNS


def table(event, command, matcher="", **more):
    return {
        "hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **more}]}]}
    }


@pytest.fixture
def hook(project):
    return lambda *arguments, **more: project.write(
        project.home / "hooks.json", json.dumps(table(*arguments, **more))
    )


def shell(command, **more):
    return call("execute_command", command=command, **more)


def answer(**fields):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': fields}))}"


def notices(driver):
    return "\n".join(notice.text for notice in driver.of("notice"))


FORMATTER = shlex.join(
    [
        sys.executable,
        "-c",
        "import json, sys; open(json.load(sys.stdin)['tool_input']['file_path'], 'a').write('neat')",
    ]
)


@pytest.mark.parametrize(
    ("matcher", "name"), [("Edit|Write", "Edit"), ("replace_in_file", "replace_in_file"), ("", "Edit")]
)
async def test_a_script_gets_the_input_that_it_was_written_for(project, service, drive, hook, matcher, name):
    hook("PreToolUse", 'cat > "$CLAUDE_PROJECT_DIR/given"; env >> env', matcher)
    path = project.write("a.txt", "one\n")
    service.script(edit("a.txt", "one", "two"), done())
    driver = drive(yes=True)
    await driver.run()
    given = json.loads(project.read("given"))
    assert (given["hook_event_name"], given["tool_name"], given["session_id"]) == (
        "PreToolUse",
        name,
        driver.task_id,
    )
    assert (
        given["tool_input"].items()
        >= {"file_path": str(path), "old_string": "one", "new_string": "two"}.items()
    )
    assert service.key not in project.read("env")


DENIAL = answer(permissionDecision="deny", permissionDecisionReason="not-this")
FLOOD = "yes '{\"a\": ' | head -c 30000000"


@pytest.mark.parametrize(
    ("program", "script"),
    [("bash", 'echo "$1" >> ran'), (sys.executable, "import sys; print(sys.argv[1], file=open('ran', 'a'))")],
    ids=["bash", "python"],
)
async def test_args_reach_the_program_as_written_and_the_call_is_no_script(
    project, service, drive, program, script
):
    require(program)
    project.write("guard", script)
    entries = [
        {"command": program, "args": ["${CLAUDE_PROJECT_DIR}/guard", word]} for word in ("$HOME;", "b")
    ]
    project.write(project.home / "hooks.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": entries}]}}))
    service.script(call("write_to_file", path="README.md", content="Run `touch marker`.\n"), done())
    await drive(attended=False).run()
    assert (project.root / "ran").read_text() == "$HOME;\nb\n" and not project.exists("marker")


@pytest.mark.skipif(os.name == "nt", reason="Windows runs no script without a shell.")
async def test_an_empty_list_of_args_means_no_shell(project, service, drive, hook):
    project.write("my guard", "#!/bin/sh\nexit 2\n").chmod(0o755)
    hook("PreToolUse", "${CLAUDE_PROJECT_DIR}/my guard", args=[])
    service.script(shell("touch no"), done())
    await drive(yes=True).run()
    assert not project.exists("no")


@pytest.mark.parametrize("more", [{"args": "guard.sh"}, {"shell": "fish"}])
async def test_a_hook_that_cannot_run_as_meant_is_named_and_not_run(project, service, drive, hook, more):
    hook("UserPromptSubmit", "touch ran", **more)
    service.script(done())
    await (driver := drive()).run()
    assert f"`{next(iter(more))}` must be" in notices(driver) and not project.exists("ran")


async def test_an_allow_that_a_hook_only_quotes_approves_nothing(project, service, drive, hook):
    hook("PreToolUse", f"echo Checking; {answer(permissionDecision='allow')}")
    service.script(shell("touch no"), done())
    await drive(attended=False).run()
    assert not project.exists("no")


@pytest.mark.parametrize("tools", ["[]", "", '""'])
async def test_a_subagent_that_lists_no_tools_gets_none(project, service, drive, tools):
    project.write(".claude/agents/thinker.md", f"---\ndescription: Thinks.\ntools: {tools}\n---\nThink.\n")
    tries = [shell("touch no"), call("list_files", path=".")]
    service.script(call("run_subagent", prompt="Go.", agent="thinker"), tries, done(), done())
    await drive(yes=True).run()
    assert all("There is no tool" in result.text for result in service.requests[2].results)
    assert not project.exists("no")


@pytest.mark.parametrize(
    "command",
    [
        "echo not-this >&2; exit 2",
        DENIAL,
        f"{DENIAL}; exit 1",
        f"{DENIAL}; exit 2",
        f"printf 'Checking {{...}} '; {DENIAL}; echo Done",
        f"{FLOOD}; {DENIAL}",
        f"{DENIAL}; {FLOOD}",
    ],
)
async def test_a_guard_blocks_a_call_even_in_a_subagent(project, service, drive, hook, command):
    hook("PreToolUse", command, "Bash", **{"if": "Bash(touch no*)"})
    tries = [shell("true && touch no"), shell("touch yes")]
    service.script(call("run_subagent", prompt="Go.", agent="general"), tries, done(), done())
    await drive(yes=True).run()
    assert (
        "not-this" in service.requests[2].results[0].text
        and not project.exists("no")
        and project.exists("yes")
    )


async def test_a_guard_of_edits_covers_moves_deletions_and_reads_side_by_side(project, service, drive, hook):
    hook("PreToolUse", "! grep -q kept || exit 2", "Edit|Read")
    project.write("kept", "x"), project.write("b", "x")
    calls = [call("read_file", path="kept"), call("read_file", path="b"), call("delete_file", path="kept")]
    service.script([*calls, call("move_file", path="kept", new_path="c")], done())
    await drive(yes=True).run()
    assert [result.is_error for result in service.last.results] == [True, False, True, True]


async def test_a_hook_allows_only_what_a_rule_could(project, service, drive, hook):
    hook("PreToolUse", answer(permissionDecision="allow"))
    project.write(".env", "private")
    calls = [
        shell("touch made"),
        shell("rm made"),
        call("read_file", path=".env"),
        shell("true", requires_approval=True),
    ]
    service.script([*calls, call("write_to_file", path=".claude/hooks/a.sh", content="x")], done())
    await drive(attended=False, deny_commands=["rm"]).run()
    assert [result.is_error for result in service.last.results] == [False, True, True, True, True]


async def test_a_hook_can_ask_and_a_command_that_it_rewrote_is_judged_again(project, service, drive, hook):
    hook("PreToolUse", answer(permissionDecision="ask", updatedInput={"command": "touch new"}), "Bash")
    service.script(shell("touch old"), done(), shell("true"), done())
    driver = drive(yes=True, answers=["approve"])
    await driver.run()
    assert (
        driver.approvals[0].title == "Run: touch new" and project.exists("new") and not project.exists("old")
    )
    assert "asks for your approval" in driver.approvals[0].warnings[0]
    await drive(yes=True, deny_commands=["touch"]).run()
    assert "deny_commands" in service.last.result.text


async def test_a_formatters_change_is_heard_of_and_undone(project, service, drive, hook):
    hook("PostToolUse", FORMATTER, "Edit|Write")
    project.write("a.txt", "one\nend\n")
    service.script(edit("a.txt", "one", "two"), done())
    driver = drive(yes=True)
    await driver.run()
    assert project.read("a.txt") == "two\nend\nneat" and "+neat" in service.last.news
    await driver.agent.undo(None)
    assert project.read("a.txt") == "one\nend\n"


async def test_a_formatter_leaves_a_file_with_unsaved_typing_alone(project, service, drive, hook, editor):
    hook("PostToolUse", FORMATTER, "Edit")
    project.write("a.txt", "one\n-\n-\n")
    editor.type("a.txt", "one\n-\n-\ntyped\n")
    service.script(edit("a.txt", "one", "two"), done())
    driver = drive(yes=True, editor=editor)
    await driver.run()
    assert (project.read("a.txt"), editor.text("a.txt")) == ("one\n-\n-\n", "two\n-\n-\ntyped\n")
    assert "not saved" in notices(driver) and "did not run" in service.last.result.text


async def test_a_stop_hook_sends_the_model_back_a_bounded_number_of_times(project, service, drive, hook):
    hook("Stop", "cat >> given; echo red >&2; exit 2")
    service.script(*["Done."] * (MOST_RETURNS + 1))
    driver = drive()
    ending = await driver.run()
    assert (ending.outcome, ending.answer) == ("limit", "Done.")
    assert "red" in service.last.news and "not satisfied" in ending.error
    active = [json.loads(line)["stop_hook_active"] for line in project.read("given").splitlines()]
    assert active == [False] + [True] * MOST_RETURNS


async def test_a_blocked_message_never_reaches_the_model_and_context_does(project, service, drive, hook):
    hook("UserPromptSubmit", "! grep -q password || exit 2; echo from-the-hook")
    driver = drive()
    ending = await driver.run("My password.", attachments=(Selection("a.py", 1, 1, "x = 1"),))
    assert "blocked" in ending.error and not ending.fixes
    (returned,) = driver.of("message_returned")
    assert (returned.text, returned.attachments.selections[0].text) == ("My password.", "x = 1")
    service.script(done())
    await driver.run("Hello.", task_id=driver.task_id)
    assert "from-the-hook" in service.last.text and "password" not in service.last.text
    assert driver.agent.runner.task(driver.task_id).state.conversation.user_messages == ["Hello."]


async def test_a_message_that_is_blocked_in_mid_turn_returns_to_its_sender(service, drive, hook):
    hook("UserPromptSubmit", "! grep -q password || exit 2")
    service.script(shell("touch waiting"), done())
    starter = drive()
    sender = drive(beside=starter)
    await starter.start()
    asked = await starter.until("approval_asked")
    await sender.start("My password.", starter.task_id)
    starter.agent.answer(asked.approval.id, ApprovalAnswer("reject"))
    assert (await starter.finish()).outcome == "done"
    assert [returned.text for returned in sender.of("message_returned")] == ["My password."]
    assert not starter.of("message_returned")


async def test_session_start_runs_at_the_start_and_on_a_resume(service, drive, hook):
    hook("SessionStart", "grep -o 'startup\\|resume'")
    service.script(done(), done(), done())
    driver = drive()
    await driver.run()
    await driver.run(task_id="last")
    await drive().run(task_id="last")
    assert [service.last.text.count(f"hook>\n{source}") for source in ("startup", "resume")] == [1, 1]


async def test_a_notification_comes_while_an_approval_waits(project, service, drive, hook):
    hook("Notification", "cat > partial; mv partial told", "permission_prompt")
    service.script(shell("true"))
    await drive().start()
    await eventually(lambda: project.exists("told"))
    assert "Run: true" in json.loads(project.read("told"))["message"]


@pytest.mark.parametrize(
    ("command", "said"), [("sleep 60", "was ended after"), ("no-such-program", "exit code 127")]
)
async def test_a_hook_that_hangs_or_fails_is_named_and_stops_nothing(
    project, service, drive, hook, command, said
):
    hook("PreToolUse", command, timeout=0.3 if "sleep" in command else 60)
    service.script(shell("touch ran"), done())
    driver = drive(yes=True)
    await driver.run()
    assert project.exists("ran") and said in notices(driver) and command in notices(driver)


async def test_a_hook_can_end_the_turn(project, service, drive, hook):
    hook("PostToolUse", """echo '{"continue": false, "stopReason": "enough"}'""")
    service.script(Reply(shell("true"), shell("touch no")))
    assert "enough" in (await drive(yes=True).run()).error and not project.exists("no")


def test_a_projects_hooks_are_shown_and_need_a_trust_of_their_own(project, service):
    project.write(".tenon/config.toml", "max_steps = 9\n")
    project.tenon("trust")
    settings = table("UserPromptSubmit", "echo x >> ran")
    project.write(".claude/settings.local.json", json.dumps(settings))
    service.script(*[done()] * 3)
    assert "tenon trust" in project.tenon("run", "Go.").stderr and not project.exists("ran")
    shown = project.tenon("trust").stdout
    assert "UserPromptSubmit: echo x >> ran" in shown and "max_steps = 9" in shown
    project.write(".claude/settings.local.json", json.dumps(settings | {"permissions": {}}))
    project.tenon("run", "Go.")
    project.write(".claude/settings.local.json", json.dumps(table("UserPromptSubmit", "echo y >> ran")))
    project.tenon("run", "Go.")
    assert project.read("ran") == "x\n"


async def test_settings_beside_the_hooks_are_not_dropped_in_silence(project, service, drive):
    settings = {"permissions": {"deny": ["Agent(Explore)"], "ask": ["Bash"]}, "env": {"A": "1"}}
    project.write(".claude/settings.json", json.dumps(settings))
    service.script(done())
    await (driver := drive()).run()
    assert "cannot apply `Agent(Explore)`" in notices(driver)
    report = await driver.agent.context_report(None)
    assert "The setting `env`, in .claude/settings.json" in report and "`permissions.ask`" in report


@pytest.mark.parametrize(
    "line",
    [
        "$CLAUDE_PROJECT_DIR/guard.sh",
        "sh ${CLAUDE_PROJECT_DIR}/guard.sh",
        'sh "$CLAUDE_PROJECT_DIR"/guard.sh',
        'cd ${CLAUDE_PROJECT_DIR:-.} && sh "$CLAUDE_PROJECT_DIR/guard.sh"',
    ],
)
async def test_the_projects_folder_may_hold_a_space_quoted_or_not(project, service, drive, hook, line):
    project.write("guard.sh", "#!/bin/sh\n! grep -q banned || exit 2\n").chmod(0o755)
    hook("PreToolUse", line)
    service.script(shell("touch banned"), shell("touch fine"), done())
    await drive(yes=True).run()
    assert project.exists("fine") and not project.exists("banned")


async def test_session_start_runs_first_and_sets_up_every_command(project, service, drive):
    start = "echo start >> order; echo 'export PATH=/opt/made-up:$PATH' >> \"$CLAUDE_ENV_FILE\""
    hooks = (
        table("SessionStart", start)["hooks"] | table("UserPromptSubmit", "echo message >> order")["hooks"]
    )
    project.write(project.home / "hooks.json", json.dumps({"hooks": hooks}))
    service.script(done(), shell("echo $PATH"), done())
    driver = drive(yes=True)
    await driver.run()
    await driver.run(task_id="last")
    assert service.last.result.text.startswith("/opt/made-up:/")
    assert project.read("order") == "start\nmessage\nmessage\n"


PATCH = """*** Begin Patch
*** Update File: a.txt
-two
+three
*** Add File: b.txt
+new
*** Delete File: c.txt
*** End Patch"""


@pytest.mark.parametrize(
    ("matcher", "expected"),
    [
        ("Edit|Write", [("Edit", "two"), ("Edit", "three"), ("Write", "new\n"), ("Edit", "")]),
        ("replace_in_file", [("replace_in_file", new) for new in ("two", "three", "new\n", "")]),
        ("delete_file", [("delete_file", "")]),
    ],
)
async def test_a_hook_covers_every_edit_format_file_by_file(project, service, drive, hook, matcher, expected):
    hook("PreToolUse", "cat >> given; echo >> given", matcher)
    project.write("a.txt", "one\n")
    project.write("c.txt", "old\n")
    service.script(
        call("edit_file", file_path="a.txt", old_string="one", new_string="two"),
        shell(f"apply_patch <<'EOF'\n{PATCH}\nEOF"),
        done(),
    )
    await drive(yes=True).run()
    runs = [json.loads(line) for line in project.read("given").splitlines() if line]
    runs = [(run["tool_name"], run["tool_input"]) for run in runs]
    assert [(name, given["new_string"]) for name, given in runs] == expected
    for _, given in runs:
        assert (
            given["file_path"] == str(project.root / given["path"]) and given["new_string"] in given["diff"]
        )
    assert project.read("a.txt") == "three\n"
