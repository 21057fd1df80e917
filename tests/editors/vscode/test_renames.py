"""`rename_symbol` while the user types. The editor is in memory, so that keys come at chosen moments."""

import re

import pytest

from support import FakeEditor, FakeLanguageServers, call, done
from tenon.core.errors import ToolError
from tenon.lsp.plugin.editor import PluginEditor

OLD = "# top\n\nsize = 1\nsize + 1\n\n# end\n"


class Renaming(FakeEditor):
    """During each rename, the user makes the next of `typing` into the buffer's text."""

    capabilities = PluginEditor.capabilities

    def __init__(self, root, typing, *, early):
        super().__init__(root, FakeLanguageServers())
        self.language_servers.rename = self.rename
        self.typing, self._early = list(typing), early

    async def rename(self, place, name):
        before = self.text("a.py")
        if self.typing:
            self.type("a.py", self.typing.pop(0))
        lines = (self.text("a.py") if self._early else before).split("\n")
        if not lines[place.line - 1].startswith("size"):
            raise ToolError("Nothing to rename there.")
        found = {number for number, line in enumerate(lines) if line.startswith("size")}

        def patch(text):
            rows = enumerate(text.split("\n"))
            return "\n".join(re.sub("^.{0,4}", name, row) if number in found else row for number, row in rows)

        return {place.path: patch}


@pytest.mark.parametrize("early", [True, False], ids=["before the server looks", "after"])
@pytest.mark.parametrize(
    "typing",
    [[OLD + "# more\n"], ["# more" + OLD], ["\n" + OLD, "\n\n\n" + OLD], [OLD.replace("# top\n", "")]],
    ids=["below", "above", "lines added above", "a line deleted above"],
)
async def test_a_rename_outlasts_typing_on_other_lines(drive, project, service, typing, early):
    project.write("a.py", OLD)
    editor = Renaming(project.root, typing, early=early)
    editor.open("a.py")
    service.script(call("rename_symbol", path="a.py", line=3, symbol="size", new_name="width"), done())
    await drive(yes=True, editor=editor).run()
    assert not service.last.result.is_error, service.last.result.text
    assert editor.text("a.py") == typing[-1].replace("size", "width")


async def test_the_models_line_is_followed_past_lines_typed_since_it_read_the_file(drive, project, service):
    project.write("a.py", OLD)
    editor = Renaming(project.root, [], early=True)
    editor.open("a.py")
    rename = call("rename_symbol", path="a.py", line=3, symbol="size", new_name="width")
    service.script(
        call("read_file", path="a.py"), lambda _: editor.type("a.py", "\n\n" + OLD) or rename, done()
    )
    await drive(yes=True, editor=editor).run()
    assert editor.text("a.py") == "\n\n" + OLD.replace("size", "width")
