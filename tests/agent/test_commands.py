import pytest

from support import alive, call, done, eventually
from tenon.workspace.shell.output import OutputBuffer, plain

SLEEPER = "sleep 300 & echo $! > pid; wait"


def run(command, **options):
    return call("execute_command", command=command, **options)


async def sleeper(project):
    return await eventually(lambda: project.exists("pid") and project.read("pid").strip())


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m\r\nnext", "red\nnext"),
        ("10%\r55%\r100%\r\n", "100%\n"),
        ("\x1b]8;;http://x\x07link\x1b]8;;\x07", "link"),
        ("a 1\nb 1\n\x1b[2Aa 2\nb 2\n", "a 2\nb 2\n"),
        ("spin|\x08/\x1b[2K\x1b[1Gdone\x00", "done"),
    ],
)
def test_output_reads_as_the_terminal_would_be_left(output, shown):
    assert plain(output) == shown


def test_a_flood_leaves_its_head_and_tail():
    capture = OutputBuffer(30)
    for piece in (b"head", *[b"x" * 1000] * 100, b"tail"):
        capture.add(piece)
    assert capture.take().split(b"\n")[::2] == [b"headxxxxxx...", b"..." + b"x" * 16 + b"tail"]
    assert capture.take() == b""


async def test_nothing_waits_for_input_and_no_key_is_passed_on(drive, service):
    service.script(run('cat; "$EDITOR" x; echo x | "$PAGER"; read a < /dev/tty; env; exit 7'), done())
    driver = drive(yes=True)
    await driver.run()
    result = service.last.result
    assert not result.is_error and result.text.endswith("Exit code 7.")
    assert "PATH=" in result.text and service.key not in result.text
    assert "PATH=" in "".join(event.text for event in driver.of("tool_output"))


async def test_a_time_out_ends_even_a_stubborn_group(drive, project, service):
    service.script(run(f"trap '' TERM; echo so-far; {SLEEPER}", timeout=1), done())
    await drive(yes=True).run()
    assert service.last.result.is_error and "so-far" in service.last.result.text
    pid = await sleeper(project)
    await eventually(lambda: not alive(pid))


async def test_what_a_command_leaves_running_ends_with_tenon(drive, project, service):
    service.script(run("sleep 300 & echo $! > pid"), done())
    driver = drive(yes=True)
    await driver.run()
    pid = await sleeper(project)
    assert alive(pid)
    await driver.agent.close()
    await eventually(lambda: not alive(pid))


async def test_cancelling_ends_the_command_and_the_task_goes_on(drive, project, service):
    service.script([run(SLEEPER), run("touch second")], done())
    driver = drive(yes=True)
    task_id = await driver.start()
    pid = await sleeper(project)
    driver.agent.cancel()
    assert (await driver.finish()).outcome == "cancelled"
    await eventually(lambda: not alive(pid))
    await driver.run(task_id=task_id)
    first, second = service.last.results
    assert "interrupted" in first.text and "did not run" in second.text and not project.exists("second")


async def test_a_background_command_is_watched_and_ends(drive, project, service):
    def status(_):
        project.write("go", "")
        return call("command_status", id="1", wait=30)

    command = "echo first; until [ -e go ]; do sleep 0.05; done; echo second; exit 3"
    service.script(run(command, background=True), status, call("command_status", id=2), done())
    await drive(yes=True).run()
    _, started, checked, missing = service.requests
    assert (
        "background command 1" in started.result.text
        and "running" in started.section("Background Commands")[0]
    )
    assert (started.result.text + checked.result.text).count("first") == 1
    assert "second\n\nIt ended with exit code 3." in checked.result.text
    assert missing.result.is_error


async def test_the_user_can_stop_a_background_command_and_ids_go_on(drive, project, service):
    service.script(
        run(SLEEPER, background=True),
        done(),
        [call("command_status", id=1), run("true", background=True)],
        done(),
    )
    driver = drive(yes=True)
    await driver.run()
    pid = await sleeper(project)
    assert await driver.agent.stop_commands(driver.task_id) == 1
    await eventually(lambda: not alive(pid))
    assert [event.running for event in driver.of("background")] == [True, False]
    await eventually(lambda: not driver.agent.runner.is_busy, "the command's end to be logged")
    await drive(yes=True).run(task_id=driver.task_id)
    earlier, started = service.last.results
    assert "earlier run" in earlier.text and "background command 2" in started.text
