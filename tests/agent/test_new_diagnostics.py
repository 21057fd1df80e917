"""What the model and the user hear of the errors that a turn's changes bring."""

import re
from pathlib import Path

import pytest

from support import FakeEditor, FakeLanguageServers, Reply, call, done, edit
from tenon.core.language_servers import Diagnostic, Report, SourceLocation
from tenon.task.new_diagnostics import FINAL_WAIT
from tenon.workspace.callers import SourceChange, changed_names, renamed_names
from tenon.workspace.watched_files import MOST_FILES

PRICES = "def total(items):\n    return 1\n"
CART = "from prices import total\n\ntotal(old)\ntotal([])\n"
LONG_MESSAGE = f"The name `os` is {'very ' * 20}unknown."
ADD_TAX = edit("prices.py", "def total(items):", "def total(items, tax):")


class Checker(FakeLanguageServers):
    """It reports only when asked, and only if it is given `needs` seconds. No real time passes."""

    def __init__(self, project):
        self.project = project
        self.needs = 0
        self.instead = None  # a report to give on every file
        self.asked = []

    async def diagnose(self, paths, seconds):
        self.asked += paths
        if self.instead or seconds < self.needs:
            return dict.fromkeys(paths, self.instead or Report("checking"))
        return {path: Report("checked", tuple(self.errors(path))) for path in paths}

    def errors(self, path):
        prices = self.project.root / "prices.py"
        defined = prices.read_text() if prices.exists() else ""
        editor_text = self.editor.buffer(path)
        for number, line in enumerate((editor_text.text if editor_text else path.read_text()).split("\n"), 1):
            if "old" in line:
                yield Diagnostic(path, number, "error", "Unknown name", "")
            if "import total" in line and "def total(" not in defined:
                yield Diagnostic(path, number, "error", "No such import", "")
            if "os.sep" in line and "import os" not in path.read_text():
                yield Diagnostic(path, number, "error", LONG_MESSAGE, "")
            if line.endswith("(None)"):
                yield Diagnostic(path, number, "error", f"Bad argument to `{line.partition('(')[0]}`", "")
            if line == "total([])" and "tax" in defined:
                yield Diagnostic(path, number, "error", "Missing tax", "")


@pytest.fixture
def checker(project):
    project.write("prices.py", PRICES)
    project.write("cart.py", CART)
    project.write("unrelated.py", "old\n")
    servers = Checker(project)
    servers.editor = FakeEditor(project.root, servers)
    return servers


@pytest.fixture
def driver(drive, checker):
    return drive(editor=checker.editor, yes=True)


def told(service):
    return [line for request in service.requests for line in request.section("New Diagnostics") or ()]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (ADD_TAX, "cart.py:4: error: Missing tax"),
        (edit("prices.py", "def total(items):", "def sum_up(items):"), "cart.py:1: error: No such import"),
        (call("delete_file", path="prices.py"), "cart.py:1: error: No such import"),
        (call("move_file", path="prices.py", new_path="costs.py"), "cart.py:1: error: No such import"),
    ],
)
async def test_a_closed_callers_new_error_is_told_and_its_old_one_is_not(
    service, driver, checker, change, error
):
    service.script(change, done())
    ending = await driver.run()
    assert told(service) == [error]
    assert ending.new_errors == (error.replace("error: ", ""),)
    assert "unrelated.py" not in [path.name for path in checker.asked]


async def test_a_moved_file_keeps_its_old_errors(service, driver):
    service.script(call("move_file", path="cart.py", new_path="basket.py"), done())
    ending = await driver.run()
    assert ending.changed == ("basket.py", "cart.py")
    assert not told(service) and not ending.new_errors


async def test_a_commands_change_is_checked_too(service, driver):
    service.script(call("execute_command", command="echo 'def total(items, tax): ...' > prices.py"), done())
    ending = await driver.run()
    assert "cart.py:4: error: Missing tax" in told(service)
    assert "may be older" in told(service)[-1]
    assert not ending.new_errors and "cart.py:4: Missing tax" in ending.text.partition("may be older: ")[2]


async def test_an_error_far_from_a_commands_change_is_told_in_full(project, service, driver):
    project.write("a.py", "import os\n" + "x = 1\n" * 9 + "os.sep\n")
    project.write("b.py", "old\n" + "x = 1\n" * 9)
    service.script(call("execute_command", command="tail -n 10 a.py > c; mv c a.py; echo x >> b.py"), done())
    ending = await driver.run()
    assert told(service)[0] == f"a.py:10: error: {LONG_MESSAGE}"
    assert f"Errors that may be older: a.py:10: {LONG_MESSAGE[:-1]}; b.py. No command" in ending.text


async def test_an_old_error_stays_old_after_renames(project, service, driver):
    source = "def price(a): ...\nprice(None)\n"
    project.write("a.py", source)
    second = source.replace("price", "cost")
    third = source.replace("price", "fee") + "other(None)\n"
    service.script(edit("a.py", source, second), edit("a.py", second, third), done())
    ending = await driver.run()
    assert told(service) == ["a.py:3: error: Bad argument to `other`"]
    assert "1 new error: a.py:3: Bad argument to `other`. No command" in ending.text


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "class C:\n    def __init__(self):\n        self.size = 1\n"),
        ("a.py", "class C(Base):\n    size: int = 1\n"),
        ("a.ts", "interface C {\n  readonly size?: number;\n}\n"),
        ("a.go", 'package a\ntype C struct {\n\tx, size int `json:"x"`\n}\n'),
        ("a.go", "package a\nconst (\n\tx = iota\n\tsize\n)\n"),
        ("a.java", "class C {\n  public Map<A, B> size;\n}\n"),
        ("a.rs", "struct C {\n  pub(crate) size: u8,\n}\n"),
    ],
)
async def test_a_field_counts_as_a_definition(name, source):
    change = SourceChange(Path(name), source, source.replace("size", "length"))
    assert "size" in await changed_names(change)
    assert renamed_names(change) == {"size": "length"}


async def test_a_local_variable_has_no_callers_and_another_argument_is_no_rename():
    source = "def f():\n    size = g(x)\n"
    change = SourceChange(Path("a.py"), source, source.replace("x", "y"))
    assert await changed_names(change) == {"f"}
    assert not renamed_names(change)


async def test_a_late_error_sends_the_model_back_and_a_fix_clears_it(service, driver, checker):
    checker.needs = 3
    service.script(ADD_TAX, done(), edit("cart.py", "total([])", "total([], 0)"), done("Fixed."))
    ending = await driver.run()
    assert "still checking cart.py, prices.py" in service.requests[1].news
    assert "cart.py:4: error: Missing tax" in service.requests[2].news
    assert "Missing tax" not in service.requests[3].news
    assert (ending.answer, ending.new_errors) == ("Fixed.", ())


async def test_the_model_is_sent_back_three_times_at_most(service, driver, checker):
    checker.needs = 3
    for number in range(5):
        service.script(call("write_to_file", path=f"new{number}.py", content="old\n"), done())
    ending = await driver.run()
    assert len(service.requests) == 8
    assert len(ending.new_errors) == 4


async def test_a_missing_report_is_told_to_the_model_and_the_user(service, driver, checker):
    checker.needs = FINAL_WAIT + 1
    service.script(ADD_TAX, done(), done())
    ending = await driver.run()
    assert len(service.requests) == 2 and "still checking" in service.last.news
    assert "No report from the language server: cart.py, prices.py." in ending.text
    await driver.run("Go on.", task_id=driver.task_id)
    assert "No report came on cart.py, prices.py" in service.last.text


async def test_a_failure_is_told_with_its_cause(service, driver, checker):
    checker.instead = Report("failed", cause="The server crashed.")
    service.script(ADD_TAX, done())
    ending = await driver.run()
    assert "Not checked: cart.py, prices.py. The server crashed." in service.last.news
    assert [notice.text for notice in driver.of("notice")] == ["The server crashed."]
    assert "No report" in ending.text


async def test_a_language_with_no_server_is_told_once_in_a_task(service, driver, checker):
    checker.instead = Report("unserved")
    service.script(ADD_TAX, done(), edit("cart.py", "total([])", "total([], 0)"), done())
    await driver.run()
    ending = await driver.run("Go on.", task_id=driver.task_id)
    assert told(service) == ["No language server checks prices.py. Run the project's own checks."]
    assert len(service.requests) == 4 and "No report" not in ending.text


async def test_what_the_user_is_typing_does_not_send_the_model_back(service, driver, checker):
    typing = Reply(done(), before=lambda: checker.editor.type("cart.py", CART + "\n\nold"))
    service.script(edit("prices.py", "return 1", "return 2"), typing)
    ending = await driver.run()
    assert len(service.requests) == 2 and not ending.new_errors


async def test_callers_are_bounded_and_the_rest_is_named(project, service, driver, checker):
    for number in range(MOST_FILES + 1):
        project.write(f"user {number:02}.py", CART)
    service.script(ADD_TAX, done())
    await driver.run()
    assert len(set(checker.asked)) == MOST_FILES + 1
    assert "Too many files may be affected to check user 19.py, user 20.py" in told(service)[-1]


async def definition_at(path, line, service, drive, checker):
    async def navigate(kind, location):
        return [SourceLocation(path, line)]

    checker.navigate = navigate
    service.script(call("find_definition", path="cart.py", line=1, symbol="total"), done())
    driver = drive(editor=checker.editor)
    await driver.run()
    assert not driver.approvals
    return service.last.result.text


async def test_a_librarys_definition_is_shown_redacted_and_bounded(service, drive, checker, tmp_path):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    library = tmp_path.resolve() / "library.py"
    head = f'x = 1\n# Adds up.\n@cache\ndef total(items):\n    """Sum them."""\n    key = "{key}"\n'
    library.write_text(head + "    pass\n" * 500)
    text = await definition_at(library, 4, service, drive, checker)
    assert '2 | # Adds up.\n3 | @cache\n4 | def total(items):\n5 |     """Sum them."""\n' in text
    assert key not in text and "x = 1" not in text
    assert len(re.findall("pass", text)) < 150 and text.endswith("goes on to line 506.)")


@pytest.mark.parametrize("name", ["link.py", ".ssh/keys.py", "private.json"])
async def test_a_definition_shows_no_secret_file_and_no_data_from_outside(
    service, drive, checker, tmp_path, name
):
    outside = tmp_path.resolve() / "outside"
    (outside / ".ssh").mkdir(parents=True)
    for file in (".ssh/keys.py", "private.json"):
        (outside / file).write_text("total = [\n    'content-4711',\n]\n")
    (outside / "link.py").symlink_to(outside / ".ssh/keys.py")
    assert "content-4711" not in await definition_at(outside / name, 1, service, drive, checker)
