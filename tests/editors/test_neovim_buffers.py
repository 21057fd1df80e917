import os

import pytest

from support import Reply, call, done, edit, wait_for

# A file's bytes, the edit, and its bytes afterwards.
EDITS = {
    "crlf": (b"a\r\nb\r\nc\r\n", ("b", "x\ny"), b"a\r\nx\r\ny\r\nc\r\n"),
    "mixed": (b"a\r\nb\nc\r\n", ("b", "x"), b"a\r\nx\nc\r\n"),
    "no final newline": (b"a\nb", ("b", "x\ny"), b"a\nx\ny"),
    "empty": (b"", ("", "hi"), b"hi\n"),
    "bom": (b"\xef\xbb\xbfa\nb\n", ("a", "x"), b"\xef\xbb\xbfx\nb\n"),
    "lone cr": (b"a\rb\nc\n", ("c", "x"), b"a\rb\nx\n"),
    "多字节": ("😀 你好\né\n".encode(), ("😀 你好", "😀 你妈"), "😀 你妈\né\n".encode()),
}


@pytest.fixture(autouse=True)
def edits_need_no_approval(project):
    project.configure(auto_approve=["read", "edit"])


def test_a_clean_buffer_is_edited_and_saved_byte_for_byte(nvim, project, service):
    for name, (before, change, _) in EDITS.items():
        os.utime(project.write(name, before), (1, 1))
        nvim.open(name)
        os.utime(project.root / name)  # :write would now ask whether to overwrite
        service.script(edit(name, *change))
    service.script(done())
    nvim.command("autocmd BufWritePre,BufWritePost * call setline(1, 'formatted')")
    nvim.command("autocmd BufReadPost * let g:reloaded = expand('<afile>')")
    nvim.run()
    assert nvim.api.vars.get("reloaded") is None
    assert nvim.api.funcs.getbufinfo({"bufmodified": 1, "buflisted": 1}) == []
    assert {name: (project.root / name).read_bytes() for name in EDITS} == {
        name: after for name, (_, _, after) in EDITS.items()
    }
    nvim.command("autocmd! BufWritePre,BufWritePost *")
    for name, (before, _, _) in EDITS.items():
        nvim.open(name)
        assert nvim.api.eval("&fixeol")
        nvim.keys("u:setlocal nofixeol | silent write<CR>")
        assert (project.root / name).read_bytes() == before


def test_any_text_can_become_any_other_and_back(nvim):
    texts = ["", "\n", "a", "a\n", "a\n\n", "a\r\n", "a\r\nb", "a\r\nb\n", "\nb\r", "é\n好\n", "è\n\n妈\nz"]
    for old in texts:
        for new in texts:
            nvim.command("enew! | setlocal fileformat=dos")
            nvim.lua("require('tenon.patch').apply(vim.fn.bufnr(), ...)", old)
            if new != old:
                nvim.lua("require('tenon.patch').apply(vim.fn.bufnr(), ...)", new)
                assert nvim.lua("return require('tenon.text').of(0)") == new, old
                nvim.keys("u")
            assert nvim.lua("return require('tenon.text').of(0)") == old, new


def test_an_edit_while_typing_is_its_own_undo_step(nvim, project, service):
    project.write("a.txt", "one\ntwo\nthree\nfour\n")
    service.script(edit("a.txt", "one", "zero\none!"), done())
    nvim.open("a.txt")
    nvim.keys("majjmbGA and")
    nvim.run()
    nvim.keys(" more<Esc>")
    assert nvim.lines == ["zero", "one!", "two", "three", "four and more"]
    assert nvim.api.eval("""[line("'a"), line("'b")]""") == [2, 4]
    assert project.read("a.txt") == "one\ntwo\nthree\nfour\n"
    nvim.keys("u")
    assert nvim.lines == ["zero", "one!", "two", "three", "four and"]
    nvim.keys("u")
    assert nvim.lines == ["one", "two", "three", "four and"]
    nvim.keys("u")
    assert nvim.lines == ["one", "two", "three", "four"]


def test_an_edit_for_other_text_or_a_read_only_buffer_is_refused(nvim, project, service):
    project.write("a.txt", "one\n")
    service.script(edit("a.txt", "one", "1"), done())
    nvim.command("view a.txt")
    nvim.run()
    assert "read-only" in service.last.result.text
    start = {"line": 0, "character": 0}
    stale = {
        "uri": nvim.lua("return vim.uri_from_bufnr(0)"),
        "sha256": "0" * 64,
        "edits": [{"range": {"start": start, "end": start}, "newText": "x"}],
    }
    nvim.command("set noreadonly")
    assert nvim.lua("return require('tenon.requests')['tenon/applyEdit'](nil, ...)", stale) == {
        "applied": False
    }
    assert nvim.lines == ["one"]


def test_a_clean_buffer_follows_the_disk(nvim, project, service):
    project.write("a.txt", "one\ntwo\n")
    service.script(
        call("write_to_file", path="new.txt", content="made\n"),
        Reply(edit("a.txt", "three", "3"), before=lambda: project.write("a.txt", "one\ntwo\nthree\n")),
        done(),
    )
    nvim.open("new.txt")
    nvim.open("a.txt")
    nvim.keys("j")
    nvim.run()
    assert nvim.lines == ["one", "two", "3"]
    assert nvim.api.current.window.cursor[0] == 2
    assert nvim.api.funcs.getbufline("new.txt", 1, "$") == ["made"]
    wait_for(lambda: nvim.lua("return #vim.lsp.get_clients({ bufnr = 0 })") == 1)


def test_a_buffer_follows_a_move_with_its_unsaved_text(nvim, project, service):
    project.write("a.txt", "one\n")
    service.script(
        call("move_file", path="a.txt", new_path="sub/新 %.md"), call("read_file", path="sub/新 %.md"), done()
    )
    nvim.open("a.txt")
    nvim.keys("A typed<Esc>")
    nvim.run()
    assert "one typed" in service.last.result.text
    assert project.read("sub/新 %.md") == "one\n"
    assert nvim.api.eval("[&modified, &filetype, bufexists('a.txt')]") == [1, "markdown", 0]
    nvim.keys(":silent write<CR>")
    assert project.read("sub/新 %.md") == "one typed\n"
    assert not project.exists("a.txt")
