"""What an editor without a plugin shows while the model is silent or only thinks."""

import threading

from support import HttpError, Reply, Think, call, eventually
from tenon.lsp.plain.task_markdown import TaskMarkdownRenderer


async def test_progress_counts_the_silence_and_keeps_a_retrys_reason(client, service):
    def silences():
        reports = (one for reports in client.lsp.progress_reports.values() for one in reports)
        return [one.message for one in reports if "No answer from the model for" in one.message]

    gate = threading.Event()
    service.script(HttpError(529, "Overloaded"), Reply("At last.", before=lambda: gate.wait(60)))
    await client.start()
    await client.begin()
    said = (await eventually(silences))[0]
    gate.set()
    await client.until_ended()
    assert "529: Overloaded" in said


async def test_a_long_edit_shows_its_progress(service, drive):
    gate = threading.Event()
    write = call("write_to_file", path="long.txt", content="line\n" * 4000)
    service.script(Reply(write, chunk=500, midway=lambda: gate.wait(60)), "Done.")
    driver = drive(yes=True)
    await driver.start()
    await eventually(lambda: any("Writing an edit (" in state.activity for state in driver.states))
    gate.set()
    await driver.finish()


async def test_the_document_shows_thinking_where_nothing_else_explains_a_call(service, drive):
    listing = call("list_files", path=".")
    service.script([Think("I will look."), listing], [Think("Private."), "Once more.", listing], "Done.")
    driver = drive()
    await driver.run()
    text = "".join(map(TaskMarkdownRenderer().render, driver.events))
    assert "> I will look." in text and "Once more." in text and "Private." not in text
