import pytest

from support import Driver, call, done


@pytest.mark.parametrize(
    "name",
    [
        "CLAUDE.local.md",
        ".claude/CLAUDE.md",
        ".claude/rules/a/b.md",
        "GEMINI.md",
        "~/.claude/CLAUDE.md",
        "~/.codex/AGENTS.md",
        "AGENTS.override.md",
        ".clinerules/style",
    ],
)
async def test_a_rule_file_is_sent_however_it_was_saved(project, service, drive, name):
    project.write(name.replace("~", str(project.home)), "规则 4711\r\n".encode("utf-16"))
    service.script(done())
    await drive().run()
    assert "规则 4711" in service.last.text


async def test_the_repositorys_rules_and_ignore_files_hold_in_a_package(project, service):
    project.write("AGENTS.md", "from the root")
    project.write(".claude/rules/sql.md", "---\npaths: [pkg/*.sql]\n---\nfor queries")
    project.write(".tenonignore", "/pkg/pay.csv")
    project.write("pkg/pay.csv", "private")
    project.write("pkg/a.sql", "")
    project.write("pkg/AGENTS.md", "from the package")
    (project.root.parent / "AGENTS.md").write_text("from beyond")
    service.script([call("search_files", regex="priv"), call("read_file", path="a.sql")], done())
    driver = Driver(project.root / "pkg")
    await driver.run()
    await driver.agent.close()
    first = service.requests[0].text
    assert first.index("from the root") < first.index("from the package") and "for queries" not in first
    assert "for queries" in service.last.news
    assert not any(word in service.last.text for word in ("private", "pay.csv", "from beyond"))


async def test_scoped_and_nested_rules_wait_for_their_files(project, service, drive):
    project.write(
        ".github/instructions/py.instructions.md", '---\napplyTo: "**/*.py,**/*.pyi"\n---\nfor Python'
    )
    project.write("src/CLAUDE.md", "for src")
    project.write("src/a.py", "")
    service.script(call("read_file", path="src/a.py"), done())
    await drive().run()
    assert all(
        one not in service.requests[0].text and one in service.last.news for one in ("for Python", "for src")
    )


async def test_imports_are_followed_once_and_pass_the_gate(project, service, drive, tmp_path):
    (tmp_path / "outside.md").write_text("far away")
    project.write("CLAUDE.md", "See @docs/a.md. `@docs/code.md` @.env @../outside.md @someone")
    project.write("docs/a.md", "alpha @b.md")
    project.write("docs/b.md", "beta @a.md @../CLAUDE.md")
    project.write("docs/code.md", "only quoted")
    project.write(".env", "KEY=private")
    service.script(done(), done(), done())
    driver = drive(answers=["reject"])
    await driver.run()
    await driver.run(task_id=driver.task_id)
    text = service.last.text
    assert (text.count("alpha"), text.count("beta"), len(driver.approvals)) == (1, 1, 1)
    assert not any(one in text for one in ("only quoted", "private", "far away"))
    assert "Skipped .env: it is a secret file." in [notice.text for notice in driver.of("notice")]
    await drive(answers=["approve"]).run()
    assert "far away" in service.last.text


@pytest.mark.parametrize(("window", "is_cut"), [(200_000, False), (30_000, True)])
async def test_the_longest_rule_is_cut_first_to_fit_the_window_and_that_is_shown(
    project, service, drive, window, is_cut
):
    project.write(".claude/rules/api.md", "An endpoint answers with one page.\n" * 2000 + "The end.")
    project.write(".claude/rules/git.md", "Never push to main.")
    service.script(done())
    driver = drive(context_window=window)
    await driver.run()
    assert "Never push to main." in service.last.text and ("The end." not in service.last.text) == is_cut
    rows = (await driver.agent.context_report(None)).splitlines()
    assert [" cut to " in row for row in rows if ".claude/rules" in row] == [is_cut, False]
