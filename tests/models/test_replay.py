import json


async def test_a_script_drives_real_tools_without_a_service(project, service, drive, tool_format):
    write = {"tool": "write_to_file", "arguments": {"path": "a.txt", "content": "one\n"}}
    project.write(
        "script.json", json.dumps({"version": 1, "replies": [{"calls": [write]}, {"text": "Done."}]})
    )
    driver = drive(provider="replay", model="script.json", yes=True)
    assert (await driver.run()).answer == "Done."
    assert project.read("a.txt") == "one\n" and not service.requests
    assert "no more replies" in (await driver.run(task_id="last")).error


async def test_a_broken_script_is_named(project, drive):
    project.write("script.json", "[]")
    ending = await drive(provider="replay", model="script.json").run()
    assert ending.outcome == "misconfigured" and "script.json" in ending.error
