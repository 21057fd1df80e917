import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import HttpError, Reply, Think, call, done
from tenon.context.mentions import find_mentions
from tenon.core.approvals import ApprovalAnswer

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


async def test_every_kind_of_rule_file_is_sent_once(drive, project, service):
    names = [
        "CLAUDE.md",
        ".cursorrules",
        ".clinerules/a.md",
        ".cursor/rules/b.mdc",
        ".github/copilot-instructions.md",
    ]
    for name in names:
        project.write(name, f"Rule of {name}\n")
    project.write("AGENTS.md", "\ufeffRule of CLAUDE.md\r\n".encode("utf-16-le"))
    (project.home / "AGENTS.md").write_text("Rule of mine")
    service.script(done(), done(), done())
    driver = drive()
    await driver.run()
    await driver.run(task_id=driver.task_id)
    assert [service.last.text.count(f"Rule of {name}") for name in [*names, "mine"]] == [1] * 6
    project.write(".cursorrules", "A new rule")
    await driver.run(task_id=driver.task_id)
    assert "A new rule" in service.last.news and "Rule of" not in service.last.news


async def test_some_rules_wait_until_their_files_are_touched(drive, project, service):
    project.write("web/AGENTS.md", "Nested rule")
    project.write("web/app/a.ts", "x\n")
    project.write(
        ".cursor/rules/ts.mdc", "---\nglobs: *.{ts,tsx}, lib/**\nalwaysApply: false\n---\nGlob rule"
    )
    project.write(".cursor/rules/db.mdc", "---\ndescription: Migrations\nalwaysApply: false\n---\nLong text")
    project.write(".env", "KEY=hidden-71")
    (project.root / "CLAUDE.md").symlink_to(".env")
    service.script(call("read_file", path="web/app/a.ts"), done())
    await drive().run()
    first, second = service.requests
    assert "Migrations" in first.news and not any(text in first.news for text in ("Nested rule", "Glob rule"))
    assert "Nested rule" in second.news and "Glob rule" in second.news
    assert "Long text" not in second.text and "hidden-71" not in second.text


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("see @a.py.", "a.py"),
        ("(@a.py)", "a.py"),
        ("@a.py's end", "a.py"),
        ("请看@文档/说明.md的内容", "文档/说明.md"),
        ("@说明，然后", "说明"),
        ('@"a b.md"', "a b.md"),
        ("@node_modules/@types/x.ts", "node_modules/@types/x.ts"),
    ],
)
def test_a_mention_ends_where_the_sentence_goes_on(typed, name):
    (mention,) = find_mentions(typed)
    assert name in [reading.name for reading in mention.candidates]


def test_an_address_is_no_mention_and_a_url_keeps_its_own_brackets():
    assert find_mentions("me@example.com") == []
    assert [one.url for one in find_mentions("(@http://a/b_(c)), @http://a/d.")] == [
        "http://a/b_(c)",
        "http://a/d",
    ]


async def test_mentions_are_attached_and_count_as_seen(drive, project, service):
    for name, content in {
        "a b.md": "alpha\n",
        "src/x.py": "one\ntwo\n",
        "p.png": PNG,
        ".env": "hidden-71",
    }.items():
        project.write(name, content)
    service.script(call("write_to_file", path="a b.md", content="beta\n"), done())
    driver = drive(yes=True)
    await driver.run('See @"a b.md", @src/, @src/x.py:2, @p.png, @.env, @"gone.txt" and @property.')
    first = service.requests[0]
    assert "1 | alpha" in first.news and "2 | two" in first.news and "1 | one" not in first.news
    assert "image" in [block["type"] for block in first.messages[0]["content"]]
    assert "hidden-71" not in first.text and project.read("a b.md") == "beta\n"
    assert [notice.text.split(". ")[0] for notice in driver.of("notice")] == [
        "Did not attach .env",
        "Did not attach gone.txt",
    ]


async def test_a_typed_page_is_attached_as_text(drive, service):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html; charset=gbk")
            self.end_headers()
            self.wfile.write("<h1>标题</h1><script>noise()</script><p>Use <b>v2</b>.</p>".encode("gbk"))

    with HTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.handle_request, daemon=True).start()
        service.script(done())
        await drive().run(f"Read @http://127.0.0.1:{site.server_port}/a.")
    assert "# 标题\n\nUse **v2**." in service.last.news and "noise" not in service.last.news


async def test_compaction_keeps_the_users_words_the_todos_and_the_newest_result(
    drive, project, service, tool_format
):
    project.write("AGENTS.md", "Tabs only.")
    project.write("old.txt", "old text\n")
    project.write("new.txt", "new text\n")
    service.script(
        [
            call("read_file", path="old.txt"),
            call("update_todos", todos="- [ ] ship"),
            call("delete_file", path="old.txt"),
        ],
        Reply(Think("More."), call("read_file", path="new.txt"), usage={"input_tokens": 27_000}),
        "I read two files.",
        [call("write_to_file", path=name, content="x\n") for name in ("old.txt", "new.txt")],
        done(),
    )
    driver = drive(context_window=30_000, answers=[ApprovalAnswer("reject", "Never delete."), "approve"])
    assert (await driver.run("The word is teal.")).outcome == "done"
    summary, fresh, last = service.requests[2:]
    assert not summary.native and "old text" in summary.news
    kept = [
        "The word is teal.",
        "Never delete.",
        "I read two files.",
        "- [ ] ship",
        "1 | new text",
        "Tabs only.",
        "# Current Working",
    ]
    assert len(fresh.messages) == 1 and [text for text in kept if text not in fresh.news] == []
    assert "old text" not in fresh.news
    assert [result.is_error for result in last.results] == [True, False]


async def test_an_overflow_teaches_the_window(drive, project, service):
    project.write("big.txt", "a line of some length\n" * 4000)
    too_long = HttpError(400, "prompt is too long: 31000 tokens > 20000 maximum")
    service.script(
        call("read_file", path="big.txt"),
        too_long,
        "Notes.",
        done(),
        call("read_file", path="big.txt"),
        done(),
    )
    driver = drive()
    assert (await driver.run()).outcome == "done"
    assert "1 | a line" in service.last.news and len(service.last.news) < 20_000
    await drive().run(task_id=driver.task_id)
    assert len(service.last.result.text) <= 10_000


async def test_a_message_that_cannot_fit_is_refused_at_once(drive):
    ending = await drive(context_window=4096).run("word " * 5000)
    assert ending.outcome == "misconfigured" and "Put the text in a file" in ending.error


async def test_cost_is_counted_and_stops_the_turn(drive, service):
    usage = {"input_tokens": 10_000, "cache_read_input_tokens": 90_000, "output_tokens": 1000}
    service.script(*[Reply(call("list_files", path="."), usage=usage)] * 2, Reply("Done.", usage=usage))
    driver = drive(model="m", max_cost=0.3, prices={"m": {"input": 10, "output": 10, "cache_read": 1}})
    ending = await driver.run()
    assert ending.outcome == "limit" and "$0.40" in ending.error
    assert (await driver.run(task_id=driver.task_id)).outcome == "done"
    assert driver.of("usage")[-1].text == (
        "100,000 tokens in (90% cached), 1,000 out, $0.20; "
        "whole task: 300,000 tokens in (90% cached), 3,000 out, $0.60"
    )


async def test_an_unknown_price_is_not_guessed(drive, service):
    service.script(Reply("Done.", usage={"input_tokens": 10}))
    driver = drive(model="m", max_cost=1)
    await driver.run()
    assert driver.of("usage")[0].task.cost is None and "price of m is unknown" in driver.of("notice")[0].text
