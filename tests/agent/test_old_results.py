import re

from support import Reply, Think, call, done

WINDOW = 30_000


def read(name):
    return call("read_file", path=name)


def fill(project):
    for name in ("a", "b", "c", "d", "new"):
        project.write(f"{name}.txt", f"the text of {name}\n" * 600)


async def test_old_results_go_to_files_and_a_resumed_task_sends_the_same(
    drive, project, service, tool_format
):
    fill(project)

    def read_and_overwrite(request):
        path = re.search(r"Full output: (\S+\.txt)", request.text)[1]
        writes = [call("write_to_file", path=name, content="x\n") for name in ("new.txt", "moved.txt")]
        return Reply(Think("Later."), call("read_file", path=path, end_line=9), *writes)

    service.script(
        Reply(Think("First."), "Reading four.", *(read(f"{name}.txt") for name in "abcd")),
        call("move_file", path="a.txt", new_path="moved.txt"),
        Reply(Think("Next."), read("new.txt"), usage={"input_tokens": 25_000}),
        read_and_overwrite,
        done(),
        done(),
        done(),
    )
    driver = drive(context_window=WINDOW, yes=True, attended=False)
    assert (await driver.run("The word is teal.")).outcome == "done"
    dropped, last = service.requests[3:]
    assert dropped.text.count("was dropped") == 4 and "the text of b" not in dropped.text
    assert all(kept in dropped.text for kept in ("teal", "Reading four.", "600 | the text of new"))
    saved, _, refused = last.results
    assert "1 | the text of a" in saved.text and "not seen all" in refused.text
    assert (project.root / "new.txt").read_text() == "x\n"
    await driver.agent.close()

    resumed = drive(context_window=WINDOW)
    await resumed.run("Again.", task_id=driver.task_id)
    assert service.last.messages[: len(last.messages)] == last.messages
    await resumed.agent.rewind(driver.task_id, 2)
    await resumed.run("Otherwise.", task_id=driver.task_id)
    assert service.last.messages[: len(last.messages)] == last.messages and "Again." not in service.last.text


async def test_the_context_is_summarised_if_dropping_frees_too_little(drive, project, service):
    fill(project)
    service.script(
        read("a.txt"), Reply(read("new.txt"), usage={"input_tokens": 25_000}), "A summary.", done()
    )
    await drive(context_window=WINDOW).run()
    assert "A summary." in service.last.text and "was dropped" not in service.last.text
