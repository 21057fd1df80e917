"""What the user and the model hear of a command in the background."""

from support import alive, call, done, eventually

GATE = "echo ready; until [ -e go ]; do sleep 0.02; done"
SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def start(command):
    return call("execute_command", command=command, until="ready")


def notices(events):
    return [event.text for event in events if event.type == "notice" and event.topic == "background"]


async def settled(driver):
    await eventually(lambda: not driver.agent.runner.is_busy)


async def test_an_end_between_turns_is_told_once_and_outlives_the_project(project, service, drive):
    project.write("out.txt", "".join(f"line {number}\n" for number in range(5000)) + f"token={SECRET}\n")
    service.script(start(f"{GATE}; cat out.txt; exit 3"), done(), done(), done(), done())
    driver = drive(yes=True)
    await driver.run()
    task_id = driver.task_id
    assert [command.id for command in driver.states[-1].background] == [1]
    await driver.run("A newer task.")
    project.write("go", "")
    await settled(driver)
    [notice] = notices(driver.events)
    assert notice.startswith("Background command 1 ended with exit code 3: echo ready")
    assert driver.states[-1].background == ()
    assert driver.agent.find("last") != task_id

    later = drive()
    assert notices(await later.agent.history(task_id)) == [notice]
    await later.run(task_id=task_id)
    await later.run(task_id=task_id)
    text = service.last.text
    assert text.count("ended with exit code 3") == text.count("line 4999\ntoken=[secret-") == 1
    assert SECRET not in text and "line 4000" not in text and "Full output: " in text


async def test_an_end_during_a_turn_comes_with_the_next_request(service, drive):
    release = call("execute_command", command="touch go; while kill -0 $(cat pid); do sleep 0.02; done")
    service.script(start(f"echo $$ > pid; {GATE}; echo built-$((1 + 1))"), release, done())
    driver = drive(yes=True)
    await driver.run()
    await settled(driver)
    assert "ended with exit code 0" in service.last.news and "built-2" in service.last.news
    assert len(notices(driver.events)) == 1


async def test_the_model_is_not_told_of_an_end_that_it_read_or_caused(project, service, drive):
    ending = start("echo ready; until [ -e go ]; do sleep 0.02; done; exit 3")
    checks = [call("command_status", id=2, stop=True), call("command_status", id=1, wait=30)]
    service.script(ending, start("trap 'touch go' EXIT; echo ready; sleep 300"), checks, done(), done())
    driver = drive(yes=True)
    await driver.run()
    await settled(driver)
    await driver.run(task_id=driver.task_id)
    assert "It ended with exit code 3" in service.last.text and "[Background command" not in service.last.text
    assert len(notices(driver.events)) == 1


async def test_a_subagents_command_passes_to_its_parent(project, service, drive):
    job = call("run_subagent", prompt="Serve.", agent="general")
    service.script(start(GATE), job, start(f"{GATE} # child"), done("It runs."), done(), done())
    driver = drive(yes=True)
    await driver.run()
    assert "background command 2 is now yours" in service.last.result.text
    assert [command.id for command in driver.states[-1].background] == [1, 2]
    assert await driver.agent.stop_commands(driver.task_id, 2) == 1
    await driver.run(task_id=driver.task_id)
    assert "[Background command 2 was stopped" in service.last.text


async def test_a_rewind_stops_the_commands_of_the_rewound_turns(project, service, drive):
    service.script(start(GATE), done(), start(f"echo $$ > pid; {GATE}"), done(), done())
    driver = drive(yes=True)
    await driver.run()
    await driver.run(task_id=driver.task_id)
    pid = project.read("pid").strip()
    report = await driver.agent.rewind(driver.task_id, 2)
    assert "Stopped background command 2" in report.message and not alive(pid)
    assert [command.id for command in driver.states[-1].background] == [1]
    await driver.run(task_id=driver.task_id)
    assert "command 2" not in service.last.text and not notices(driver.events)


async def test_an_end_that_a_rewind_takes_from_the_model_is_told_again(project, service, drive):
    service.script(start(GATE), done(), done(), done())
    driver = drive(yes=True)
    await driver.run()
    await driver.run(task_id=driver.task_id)
    project.write("go", "")
    await settled(driver)
    await driver.agent.rewind(driver.task_id, 2)
    await driver.run(task_id=driver.task_id)
    assert service.last.text.count("[Background command 1 ended") == 1


async def test_the_end_of_a_failed_command_is_folded_and_has_its_traceback(project, service, drive):
    frames = "".join(f"    at step{number} (a.js:{number}:1)\n" for number in range(40))
    project.write("log", f"Error: no\n{frames}" + "closing the connection\n" * 300)
    command = "until [ -e go ]; do sleep 0.05; done; tee < log; exit 1"
    service.script(call("execute_command", command=command, background=True), done(), done())
    driver = drive(yes=True)
    await driver.run()
    project.write("go", "")
    await settled(driver)
    await driver.run(task_id=driver.task_id)
    assert f"Error: no\n{frames}" in service.last.text and "298 more like" in service.last.text
