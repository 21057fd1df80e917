"""Secret values reach neither the model nor the log, and edits keep them. Every secret here is made up."""

import json
import logging

import pytest

from support import Reply, call, done, edit
from tenon.agent.process_setup import log_to_file
from tenon.core.approvals import ApprovalAnswer
from tenon.core.user_message import Selection
from tenon.text.secrets.redactor import PLACEHOLDER

SECRET = "madeup-4711-horse-staple"  # It has no telling shape.
TOKEN = "ghp_" + "madeup4711" * 4
SETTINGS = f'KEY = "{SECRET}"\n' + "#\n" * 8 + "DEBUG = True\n"


@pytest.fixture(autouse=True)
def files(project):
    project.write(".env", f"HOST=localhost\nSERVICE_KEY={SECRET}\n")
    project.write("settings.py", SETTINGS)


def shell(command):
    return call("execute_command", command=command)


def read(path="settings.py", **more):
    return call("read_file", path=path, **more)


def placeholder(request):
    return PLACEHOLDER.search(request.text)[0]


def leaks(service, home, part="madeup"):
    """Return the requests and stored files that hold a part of a secret."""
    stored = [*home.glob("projects/*/tasks/**/*.jsonl"), *home.glob("projects/*/output/*/*")]
    assert stored
    texts = [json.dumps(request.body) for request in service.requests] + [file.read_text() for file in stored]
    return [text[max(text.find(part) - 200, 0) :][:300] for text in texts if part in text]


async def test_no_source_leaks_and_the_user_is_told_once(drive, project, service, home, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "madeup-variable-1")
    project.write(".mcp.json", '{"mcpServers": {}, "env": {"API_KEY": "madeup-setting-2"}}')
    project.write(".cursorignore", "private/\n")
    project.write("private/a.yml", "password: madeup-ignored-3\n")
    project.git("init", "-q")
    project.git("remote", "add", "origin", "https://me:madeup-url-4@example.com/a.git")
    service.script(
        [read(), read(".mcp.json"), read(".git/config"), call("search_files", regex="KEY")],
        shell("printenv DEPLOY_TOKEN; cat .env; cut -d: -f2 private/a.yml"),
        shell("mkdir a; printf 'PASS=made%s\\n' up-new-5 > a/.env; cut -d= -f2 a/.env"),
        done(),
    )
    driver = drive(yes=True)
    selection = Selection("settings.py", 1, 1, f'KEY = "{SECRET}"')
    await driver.run(f"Why is {SECRET} refused? See @settings.py", attachments=(selection,))
    assert leaks(service, home) == []
    assert "HOST=localhost" in service.last.text and "@example.com/a.git" in service.last.text
    assert len([notice for notice in driver.of("notice") if "hid a secret" in notice.text]) == 1
    assert service.last.text.count("# Hidden Secrets") == 1


@pytest.mark.parametrize("command", ["git diff", "git log -p", "git show HEAD~:prod.env", "git show HEAD~"])
async def test_values_that_only_git_still_has_are_hidden(drive, project, service, home, command):
    project.git("init", "-q")
    for value in ("first", "second"):
        project.write("prod.env", f"PORT=8080\nSIGNING_KEY='madeup {value} words'\n")
        project.git("add", "prod.env")
        project.git("commit", "-qm", "Change it")
    project.write("prod.env", "PORT=8080\n")
    service.script(shell(command), done())
    await drive(yes=True).run()
    assert leaks(service, home) == [] and "PORT=8080" in service.last.result.text


async def test_large_and_crowded_secret_files_are_read_or_else_named(drive, project, service, home):
    project.write("terraform.tfstate", " \n" * 150_000 + '"password": "madeup-1-large-staple"')
    project.write(".tenonignore", "vault/\ndump.txt\n")
    project.write("dump.txt", "\n" * 300_000)
    project.write("settings.json", "\n" * 300_000)
    for number in range(60):
        project.write(f"vault/{number}.txt", "")
    project.write("vault/deep/.env", "KEY=madeup-2-crowded-staple\n")
    project.write("show.sh", "tail -1 terraform.tfstate | cut -d: -f2; cut -d= -f2 vault/deep/.env")
    service.script(shell("sh show.sh"), shell("true"), done())
    driver = drive(yes=True)
    await driver.run()
    assert len(PLACEHOLDER.findall(service.requests[1].result.text)) == 2 and not leaks(service, home)
    [notice] = [notice.text for notice in driver.of("notice") if "too large or too many" in notice.text]
    assert (
        "vault" in notice and "dump.txt" in notice and "settings.json" in notice and "tfstate" not in notice
    )


async def test_a_secret_file_that_the_user_makes_during_a_task_counts(drive, project, service, home):
    project.write("a.txt", "madeup-later-6\n")
    service.script(
        Reply(read("a.txt"), before=lambda: project.write("b/.env", "TOKEN=madeup-later-6")), done()
    )
    await drive().run()
    assert leaks(service, home) == []


@pytest.mark.parametrize("secret", [SECRET, TOKEN])
@pytest.mark.parametrize(
    "asked",
    [read("a.txt"), call("search_files", regex="needle"), shell("cat a.txt a.txt")],
    ids=lambda c: c.name,
)
async def test_a_cut_leaves_no_half_of_a_secret(drive, project, service, home, secret, asked):
    lines = [" " * shift + "needle " + f"{secret} " * 500 for shift in (0, 5, 11)]
    project.write("a.txt", "\n".join(lines))
    service.script(asked, done())
    await drive(yes=True).run()
    assert leaks(service, home, "made") == leaks(service, home, "staple") == []
    assert PLACEHOLDER.search(service.last.result.text)


async def test_settings_lose_their_passwords_and_translations_do_not(drive, project, service, home):
    project.write("config/app.json", '{"db": {"password": "madeupword"}}')
    project.write("locales/de/auth.json", '{"password": "Passwort eingeben"}')
    service.script([read("config/app.json"), read("locales/de/auth.json")], done())
    await drive().run()
    assert leaks(service, home) == [] and "Passwort eingeben" in service.last.text


async def test_the_middle_of_a_private_key_is_hidden(drive, project, service, home):
    body = "".join(f"madeup{number}{'A' * 57}\n" for number in range(20))
    project.write("a.py", f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n")
    service.script(read("a.py", start_line=8, end_line=10), done())
    await drive().run()
    assert leaks(service, home) == []


async def test_an_approved_secret_file_goes_as_it_is_but_only_there(drive, service, tool_format):
    service.script(read(".env"), read(), done())
    await drive(answers=["approve"]).run()
    assert SECRET in service.requests[1].result.text and SECRET not in service.last.result.text


async def test_a_resumed_task_merges_its_edit_and_its_prompt_only_grows(drive, project, service, home):
    service.script(read(), done())
    first = drive()
    await first.run()
    earlier = service.last.messages

    def rewrite(request):
        project.write("settings.py", SETTINGS.replace("True", "False"))
        text = SETTINGS.replace(f'KEY = "{SECRET}"', f'API_KEY = "{placeholder(request)}"')
        return call("write_to_file", path="settings.py", content=text)

    service.script(rewrite, done())
    second = drive(answers=["approve"])
    await second.run(task_id=first.task_id)
    assert project.read("settings.py") == SETTINGS.replace("True", "False").replace("KEY", "API_KEY")
    assert f'+API_KEY = "{SECRET}"' in second.approvals[0].diff
    assert service.last.messages[: len(earlier)] == earlier and leaks(service, home) == []
    assert not service.requests[2].section("Files Changed")


async def test_a_joint_review_that_is_partly_accepted_keeps_the_value(drive, project, service, home):
    def edits(request):
        line = f'KEY = "{placeholder(request)}"'
        return [
            edit("settings.py", line, f"{line}  # ok"),
            edit("settings.py", "DEBUG = True", f"OLD_{line}"),
        ]

    service.script(read(), edits, done())
    await drive(answers=[ApprovalAnswer("approve", hunks=(1,))]).run()
    assert project.read("settings.py") == SETTINGS.replace('"\n', '"  # ok\n')
    assert leaks(service, home) == []


async def test_a_moved_notebook_keeps_its_value(drive, project, service, home):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "source": [f'key = "{SECRET}"']}
    project.write(
        "a.ipynb", json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    )

    def rename(request):
        return edit("b.ipynb", f'key = "{placeholder(request)}"', f'token = "{placeholder(request)}"')

    service.script(read("a.ipynb"), call("move_file", path="a.ipynb", new_path="b.ipynb"), rename, done())
    await drive(yes=True).run()
    assert json.loads(project.read("b.ipynb"))["cells"][0]["source"] == [f'token = "{SECRET}"']
    assert leaks(service, home) == []


@pytest.mark.parametrize(
    "misuse",
    [
        lambda hidden: call("write_to_file", path="copy.py", content=hidden),
        lambda hidden: shell(f"echo '{hidden}' > copy.py"),
        lambda hidden: call("fetch_url", url=f"http://a.test/{hidden}"),
        lambda hidden: edit("settings.py", "DEBUG = True", "[secret-00000000]"),
        lambda hidden: call("replace_in_file", **edit("settings.py", "horse", "pony").arguments, all=True),
    ],
)
async def test_a_placeholder_is_refused_where_it_cannot_be_restored(drive, project, service, misuse):
    service.script(read(), lambda request: misuse(placeholder(request)), done())
    await drive(yes=True).run()
    assert service.last.result.is_error and "secret" in service.last.result.text
    assert not project.exists("copy.py") and project.read("settings.py") == SETTINGS


async def test_subagents_and_summaries_get_no_secret(drive, service, home):
    service.script(call("run_subagent", prompt="Look."), read(), "It is set.", done(), "Notes.", done())
    driver = drive(yes=True)
    await driver.run(f"Check {SECRET}.")
    await driver.run("/compact", task_id=driver.task_id)
    await driver.run(task_id=driver.task_id)
    assert "Notes." in service.last.text and leaks(service, home) == []


async def test_a_traceback_in_the_log_file_holds_no_secret(drive, service, home, monkeypatch):
    service.script(done())
    await drive().run()
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "raiseExceptions", True)
    log_to_file()
    logging.error("It failed", exc_info=ValueError(SECRET))
    logging.root.handlers[0].close()
    logging.captureWarnings(False)
    assert "ValueError: [secret-" in (home / "tenon.log").read_text()
