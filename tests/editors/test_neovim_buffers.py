"""What an edit does to Neovim's buffers and their files."""

import functools
import os
import random

import pytest

from support import Reply, block, call, done, edit, wait_for
from support.neovim import open_shared

SHARED_NVIM = {"auto_approve": ["read", "edit"]}
JAPANESE = "// これは日本語のコメントです。\n"

# A file's bytes, the edit, and its bytes afterwards.
EDITS = {
    "crlf": (b"a\r\nb\r\nc\r\n", ("b", "x\ny"), b"a\r\nx\r\ny\r\nc\r\n"),
    "crlf in the edit": (b"a\nb\n", ("b", "x\r\ny"), b"a\nx\ny\n"),
    "mixed": (b"a\r\nb\nc\r\n", ("b", "x"), b"a\r\nx\nc\r\n"),
    "lone cr": (b"a\rb\nc\n", ("c", "x"), b"a\rb\nx\n"),
    "form feed": ("a\fb\u2028c\nd\n".encode(), ("d", "x"), "a\fb\u2028c\nx\n".encode()),
    "no final newline": (b"a\nb", ("b", "x\ny"), b"a\nx\ny"),
    "empty": (b"", ("", "hi"), b"hi\n"),
    "bom": (b"\xef\xbb\xbfa\nb\n", ("a", "x"), b"\xef\xbb\xbfx\nb\n"),
    "latin-1": (b"caf\xe9\nb\n", ("b", "thé"), b"caf\xe9\nth\xe9\n"),
    "utf-16": ("\ufeffé\nb\n".encode("utf-16-le"), ("b", "好"), "\ufeffé\n好\n".encode("utf-16-le")),
    "shift-jis": (f"{JAPANESE}b\n".encode("sjis"), ("b", "x"), f"{JAPANESE}x\n".encode("sjis")),
    "多字节": ("😀 你好\né\n".encode(), ("😀 你好", "😀 你妈"), "😀 你妈\né\n".encode()),
}


def assert_no_question_about_the_disk(nvim):
    nvim.command("messages clear")
    nvim.keys(":checktime<CR>")
    assert nvim.api.command_output("messages") == ""


@pytest.mark.parametrize("name", EDITS)
def test_a_clean_buffer_is_edited_and_saved_byte_for_byte(nvim, name):
    before, change, after = EDITS[name]
    os.utime(nvim.project.write(name, before), (1, 1))
    nvim.open(name)
    os.utime(nvim.project.root / name)  # :write would now ask whether to overwrite
    nvim.command("autocmd test BufWritePre,BufWritePost * call setline(1, 'formatted')")
    assert not nvim.run(edit(name, *change), done()).is_error
    assert nvim.disk(name) == after
    assert nvim.eval("[&modified, &fixeol]") == [0, 1]
    assert_no_question_about_the_disk(nvim)
    nvim.keys("u:setlocal nofixeol | silent noautocmd write<CR>")
    assert nvim.disk(name) == before


@pytest.mark.parametrize("name", EDITS)
def test_an_unsaved_buffer_is_edited_and_left_for_the_user_to_save(nvim, name):
    before, change, after = EDITS[name]
    nvim.open(name, before)
    nvim.command("set modified")
    assert not nvim.run(edit(name, *change), done()).is_error
    assert nvim.disk(name) == before
    assert_no_question_about_the_disk(nvim)
    nvim.keys(":setlocal nofixeol | silent write<CR>")
    assert nvim.disk(name) == after


@pytest.mark.parametrize("unsaved", [False, True])
def test_a_character_that_the_encoding_lacks_is_refused(nvim, unsaved):
    nvim.open("price.txt", b"caf\xe9\nb\n")
    nvim.api.current.buffer.options["modified"] = unsaved
    result = nvim.run(edit("price.txt", "b", "5 €"), done())
    assert result.is_error
    assert "cannot hold" in result.text
    nvim.keys(":silent write<CR>")
    assert nvim.disk("price.txt") == b"caf\xe9\nb\n"


def test_a_final_newline_that_saving_adds_is_not_added_again(nvim):
    nvim.open("end.txt", "a\nb")
    nvim.keys(":silent write<CR>")
    assert nvim.disk("end.txt") == b"a\nb\n"
    nvim.run(edit("end.txt", "b", "b\nc"), done())
    assert nvim.disk("end.txt") == b"a\nb\nc\n"
    assert nvim.lines == ["a", "b", "c"]


def test_any_text_can_become_any_other_and_back(nvim):
    texts = ["", "\n", "a", "a\n", "a\n\n", "a\r\n", "a\r\nb", "a\r\nb\n", "\nb\r", "é\n好\n", "è\n\n妈\nz"]
    for old in texts:
        for new in texts:
            nvim.command("enew! | setlocal fileformat=dos buftype=nofile bufhidden=wipe")
            nvim.lua("require('tenon.buffer.patch').apply(vim.fn.bufnr(), ...)", old)
            if new != old:
                nvim.lua("require('tenon.buffer.patch').apply(vim.fn.bufnr(), ...)", new)
                assert nvim.lua("return require('tenon.buffer.text').of(0)") == new, old
                nvim.keys("u")
            assert nvim.lua("return require('tenon.buffer.text').of(0)") == old, new


def test_an_edit_while_typing_is_its_own_undo_step(nvim):
    nvim.open("undo.txt", "one\ntwo\nthree\nfour\n")
    nvim.keys("majjmbGA and")
    nvim.run(edit("undo.txt", "one", "zero\none!"), done())
    nvim.keys(" more<Esc>")
    assert nvim.lines == ["zero", "one!", "two", "three", "four and more"]
    assert nvim.eval("""[line("'a"), line("'b")]""") == [2, 4]
    assert nvim.disk("undo.txt") == b"one\ntwo\nthree\nfour\n"
    nvim.keys("u")
    assert nvim.lines == ["zero", "one!", "two", "three", "four and"]
    nvim.keys("u")
    assert nvim.lines == ["one", "two", "three", "four and"]
    nvim.keys("u")
    assert nvim.lines == ["one", "two", "three", "four"]


@pytest.mark.parametrize("undo", ["<C-o>u", "<Esc>u"])
def test_each_undo_from_insert_mode_takes_back_one_edit(nvim, undo):
    nvim.open("twice.txt", "one\ntwo\nthree\nfour\n")
    nvim.keys("GA and")
    nvim.run(edit("twice.txt", "one", "1"), edit("twice.txt", "two", "2"), done())
    nvim.keys(undo)
    assert nvim.lines == ["1", "two", "three", "four and"]
    nvim.keys("<Esc>u")
    assert nvim.lines == ["one", "two", "three", "four and"]


def test_typing_that_the_server_has_not_heard_of_is_read_and_kept(nvim):
    nvim.open("quiet.txt", "one\ntwo\nthree\n")
    nvim.open("other.txt", "other\n")
    nvim.run(call("read_file", path="quiet.txt"), done())
    # A change lands in a hidden buffer just ahead of the edit, inside any debounce.
    nvim.lua("""
        local handlers = require('tenon.server').client().handlers
        local apply = handlers['tenon/applyEdit']
        handlers['tenon/applyEdit'] = function(...)
          handlers['tenon/applyEdit'] = apply
          vim.fn.appendbufline('quiet.txt', 0, 'typed')
          return apply(...)
        end
    """)
    assert not nvim.run(edit("quiet.txt", "three", "3"), done()).is_error
    assert nvim.api.funcs.getbufline("quiet.txt", 1, "$") == ["typed", "one", "two", "3"]
    assert nvim.disk("quiet.txt") == b"one\ntwo\nthree\n"


@pytest.fixture
def before_each(nvim):
    """Runs Lua as each such request arrives, like keys that were typed while it was on its way."""

    def intercept(request, lua):
        nvim.run(done())
        nvim.lua(f"""
            local handlers = require('tenon.server').client().handlers
            local handle = handlers['{request}']
            _G.answers = {{}}
            _G.let_be = function() handlers['{request}'] = handle end
            handlers['{request}'] = function(...)
              {lua}
              local answer, problem = handle(...)
              table.insert(answers, answer)
              return answer, problem
            end
        """)

    yield intercept
    nvim.lua("let_be()")


# One line that the server hears of, and one that it does not.
TYPE_IN_THE_MIDDLE = """
    vim.fn.append(vim.fn.search('^middle', 'nw'), 'é')
    require('tenon.server.documents').flush()
    vim.fn.append(vim.fn.search('^middle', 'nw'), 'é')
"""


@pytest.mark.parametrize(("ending", "rest"), [("\n", 0), ("\r\n", 0), ("\r", 0), ("\n", 30_000)])
def test_typing_elsewhere_defeats_neither_an_edit_nor_its_undo(nvim, before_each, ending, rest):
    name, more = f"busy {ending.encode().hex()} {rest}.txt", [f"line {number}" for number in range(rest)]
    before = ending.join(["one", "-", "middle", "-", "好 two", *more, ""])
    nvim.command("set fileformats+=mac")
    nvim.open(name, before)
    nvim.command("set fileformats-=mac")
    before_each("tenon/applyEdit", TYPE_IN_THE_MIDDLE)
    diff = block("one", "zero\none") + block("好 two", "好 2")
    assert not nvim.run(call("replace_in_file", path=name, diff=diff), done()).is_error
    assert nvim.lines == ["zero", "one", "-", "middle", "é", "é", "-", "好 2", *more]
    nvim.command("Tenon undo")
    nvim.see("Undid")
    assert nvim.lines == ["one", "-", "middle", *"éééé", "-", "好 two", *more]
    assert nvim.lua("return answers") == [{"applied": True}] * 2
    assert nvim.disk(name) == before.encode()


@pytest.mark.parametrize(
    "typing", ["setline(3, 'mine')", "setline(2, 'mine')", "setline(4, 'mine')", "append(3, 'mine')"]
)
def test_typing_in_or_beside_an_edit_on_its_way_wins(nvim, before_each, typing):
    nvim.open("wins.txt", "one\ntwo\nthree\nfour\nfive\n")
    before_each("tenon/applyEdit", f"vim.fn.{typing}")
    diff = block("one", "zero\none") + block("three", "3")
    assert "their text stands" in nvim.run(call("replace_in_file", path="wins.txt", diff=diff), done()).text
    assert "mine" in nvim.lines
    assert not {"zero", "3"} & set(nvim.lines)


def test_an_edit_that_meets_a_save_does_not_overwrite_a_newer_file(nvim, before_each):
    nvim.open("newer.txt", "one\n-\ntwo\n-\nthree\n")
    nvim.keys("A!<Esc>")
    save_and_rewrite = """if #answers == 0 then
        vim.cmd('call setline(1, "1") | silent write')
        vim.fn.writefile({ '1', '-', 'two', '-', 'theirs' }, 'newer.txt')
    end"""
    before_each("tenon/applyEdit", save_and_rewrite)
    assert not nvim.run(edit("newer.txt", "two", "2"), done()).is_error
    assert nvim.disk("newer.txt") == b"1\n-\n2\n-\ntheirs\n"


@pytest.mark.parametrize("patience", [60_000, 0], ids=["chosen from", "left open"])
def test_an_edit_above_a_completion_menu_costs_no_line(nvim, before_each, patience):
    name = f"menu {patience}.txt"
    nvim.open(name, "one\n-\nalpha alpine\n")
    before_each("tenon/applyEdit", "vim.b.arrived = true")
    nvim.lua("require('tenon.buffer.completion_guard').TIMEOUT_MS = ...", patience)
    nvim.keys("Goal<C-n>")
    nvim.start(edit(name, "one", "zero\none"), done())
    wait_for(lambda: nvim.eval("exists('b:arrived')") if patience else nvim.lines[0] == "zero")
    nvim.keys("<C-n> on")
    assert not nvim.finish().is_error
    assert nvim.lines == ["zero", "one", "-", "alpha alpine", "alpine on" if patience else "alpha on"]


def test_a_read_only_buffer_is_refused(nvim):
    nvim.project.write("locked.txt", "one\n")
    nvim.command("view locked.txt")
    assert "read-only" in nvim.run(edit("locked.txt", "one", "1"), done()).text
    assert nvim.lines == ["one"]
    assert nvim.disk("locked.txt") == b"one\n"


def test_a_closed_file_is_edited_on_disk_and_leaves_no_unsaved_buffer(nvim):
    nvim.project.write("closed.txt", "one\ntwo\n")
    nvim.run(edit("closed.txt", "two", "2"), call("write_to_file", path="fresh.txt", content="hi\n"), done())
    assert (nvim.disk("closed.txt"), nvim.disk("fresh.txt")) == (b"one\n2\n", b"hi\n")
    unsaved = nvim.api.funcs.getbufinfo({"bufmodified": 1})
    assert [buffer["name"] for buffer in unsaved if buffer["name"].endswith(".txt")] == []


def test_creating_a_file_never_empties_one_that_appeared_meanwhile(nvim):
    create = call("write_to_file", path="raced.txt", content="the model's\n")
    result = nvim.run(Reply(create, before=lambda: nvim.project.write("raced.txt", "mine\n")), done())
    assert result.is_error
    assert nvim.disk("raced.txt") == b"mine\n"


def test_creating_the_file_of_a_new_buffer_raises_no_question(nvim):
    nvim.open("new.txt")
    nvim.run(call("write_to_file", path="new.txt", content="hi\n"), done())
    assert_no_question_about_the_disk(nvim)
    assert nvim.lines == ["hi"]
    assert nvim.disk("new.txt") == b"hi\n"
    nvim.keys("u")
    assert nvim.lines == [""]


def test_a_new_buffer_with_typing_gets_no_file_behind_its_back(nvim):
    nvim.open("draft.txt")
    nvim.keys("ione<CR>two<Esc>")
    nvim.run(edit("draft.txt", "two", "2"), done())
    assert not nvim.project.exists("draft.txt")
    assert_no_question_about_the_disk(nvim)
    assert nvim.lines == ["one", "2"]


def test_a_clean_buffer_follows_the_disk(nvim):
    nvim.open("follow.txt", "one\ntwo\n")
    nvim.keys("j")
    rewritten = "one\ntwo\nthree\n"
    nvim.run(
        Reply(edit("follow.txt", "three", "3"), before=lambda: nvim.project.write("follow.txt", rewritten)),
        done(),
    )
    assert nvim.lines == ["one", "two", "3"]
    assert nvim.api.current.window.cursor[0] == 2
    assert_no_question_about_the_disk(nvim)
    wait_for(lambda: nvim.lua("return #vim.lsp.get_clients({ bufnr = 0 })") == 1)


def test_typing_goes_on_after_a_reload_in_insert_mode(nvim):
    nvim.open("insert.txt", "one\ntwo\nthree\n")
    nvim.keys("A")
    rewrite = functools.partial(nvim.project.write, "insert.txt", "one\ntwo\nthree\nfour\n")
    nvim.run(Reply(edit("insert.txt", "four", "4"), before=rewrite), done())
    nvim.keys(" more<Esc>")
    assert nvim.lines == ["one more", "two", "three", "4"]
    nvim.keys("u")
    assert nvim.lines == ["one", "two", "three", "4"]


@pytest.mark.parametrize(("keys", "line"), [("A", "two words"), ("wi", "two words"), ("wi", "    two words")])
def test_the_cursor_keeps_its_place_in_the_text_through_a_reload(nvim, keys, line):
    name = f"place {keys} {len(line)}.txt"
    nvim.open(name, "one\n-\ntwo words\n-\nend\n")
    nvim.keys("jj" + keys)
    rewrite = functools.partial(nvim.project.write, name, f"new\nlines\none\n-\n{line}\n-\nend\n")
    nvim.run(Reply(edit(name, "new", "newer"), before=rewrite), done())
    nvim.keys("HERE")
    typed = line + "HERE" if keys == "A" else line.replace("words", "HEREwords")
    assert nvim.lines == ["newer", "lines", "one", "-", typed, "-", "end"]


@pytest.mark.parametrize("then", ["", "<Cmd>silent write<CR>"], ids=["unsaved", "saved"])
def test_typing_goes_on_through_a_move(nvim, then):
    old, new = f"from {len(then)}.txt", f"to {len(then)}.txt"
    nvim.open(new)
    nvim.command("split")
    nvim.open(old, "one\ntwo\n")
    nvim.run(done())
    nvim.keys("jA the q" + then)
    windows = nvim.eval("[win_getid(), winlayout()]")
    assert not nvim.run(call("move_file", path=old, new_path=new), done()).is_error
    assert nvim.eval("[win_getid(), winlayout()]") == windows
    nvim.keys("uick<Cmd>silent write<CR>")
    assert nvim.disk(new) == b"one\ntwo the quick\n"


@pytest.mark.parametrize("then", ["", "call setline(1, 'later')"], ids=["saved", "typed on"])
def test_a_save_that_crosses_a_move_goes_to_the_new_name(nvim, before_each, then):
    old, new = f"crossed {len(then)}.txt", f"arrived {len(then)}.txt"
    nvim.open(old, "one\ntwo\n")
    nvim.keys("jA typed")
    before_each("tenon/move", f"""vim.cmd("silent noautocmd write | {then}")""")
    nvim.run(call("move_file", path=old, new_path=new), done())
    assert nvim.lines == ["later" if then else "one", "two typed"]
    assert nvim.disk(new) == b"one\ntwo typed\n"
    assert not nvim.project.exists(old)
    assert nvim.eval("&l:autoread") == -1  # It follows the global option, as before.
    nvim.keys("<Esc>")
    assert_no_question_about_the_disk(nvim)


def test_a_file_that_another_program_puts_at_the_old_name_stays(nvim, before_each):
    nvim.open("vacated.txt", "one\n")
    before_each("tenon/move", "vim.fn.writefile({ 'from elsewhere' }, 'vacated.txt')")
    nvim.run(call("move_file", path="vacated.txt", new_path="kept.txt"), done())
    assert (nvim.disk("vacated.txt"), nvim.disk("kept.txt")) == (b"from elsewhere\n", b"one\n")
    assert nvim.lines == ["one"]


def test_a_reloaded_buffer_is_clean_again(nvim):
    nvim.open("again.txt", "one\n")
    nvim.keys("A typed<Esc>")
    assert "one typed" in nvim.run(call("read_file", path="again.txt"), done()).text
    nvim.keys(":silent edit!<CR>")
    nvim.run(edit("again.txt", "one", "1"), done())
    assert nvim.disk("again.txt") == b"1\n"


def test_a_buffer_follows_a_move_with_its_unsaved_text(nvim):
    name = "sub/新 %.md"
    nvim.open("move.txt", "one\n")
    nvim.keys("A typed<Esc>")
    read = nvim.run(call("move_file", path="move.txt", new_path=name), call("read_file", path=name), done())
    assert "one typed" in read.text
    assert nvim.disk(name) == b"one\n"
    assert nvim.eval("[&modified, &filetype, bufexists('move.txt')]") == [1, "markdown", 0]
    assert_no_question_about_the_disk(nvim)
    nvim.keys(":silent write<CR>")
    assert nvim.disk(name) == b"one typed\n"
    assert not nvim.project.exists("move.txt")


COUNT_BYTES_SENT = """
local client = vim.lsp.get_clients({ name = 'tenon' })[1]
client.notify = function(self, method, params)
  vim.g.sent = vim.g.sent + #vim.json.encode(params)
  if method == 'textDocument/didChange' then
    texts[params.textDocument.version] = require('tenon.buffer.text').of(0)
  end
  return getmetatable(self).notify(self, method, params)
end
vim.g.sent, _G.texts = 0, {}
"""
MISREMEMBERED = """
return vim.tbl_filter(function(version)
  return require('tenon.server.documents').sent_text(vim.fn.bufnr(), version) ~= texts[version]
end, vim.tbl_keys(texts))
"""
SENT_AND_HELD = """
local documents, buf = require('tenon.server.documents'), vim.fn.bufnr()
documents.flush()
return { documents.sent_text(buf, documents.version(buf)), require('tenon.buffer.text').of(buf) }
"""
CHANGES = [
    "x",
    "dd",
    "3dd",
    "J",
    "oé<CR>好<Esc>",
    "O<Esc>",
    "yyp",
    "2yyP",
    "u",
    "uu",
    "<C-r>",
    ">j",
    "A!<Esc>",
]


@pytest.mark.parametrize(("ending", "last"), [("\n", "\n"), ("\r\n", "\r\n"), ("\n", "")])
def test_a_large_buffer_is_sent_by_the_line_and_arrives_whole(nvim, ending, last):
    name, chance = f"large {len(ending + last)}.txt", random.Random(1)
    lines = [f"{number} {'é' * 50}" for number in range(2000)]
    nvim.open(name, ending.join(lines) + last)
    nvim.run(done())
    nvim.lua(COUNT_BYTES_SENT)
    nvim.keys("9Gcchere<Esc>")
    wait_for(lambda: nvim.api.vars["sent"], "the change")
    assert nvim.api.vars["sent"] < 1000
    for _ in range(150):
        place, change = chance.choice(["gg", "G", "Gk", "50G"]), chance.choice(CHANGES)
        nvim.lua("vim.cmd('silent! normal! ' .. vim.keycode(...))", place + change)
        nvim.command("let &l:undolevels = &l:undolevels")
        if chance.random() < 0.4:
            nvim.lua("require('tenon.server.documents').flush()")
    assert not nvim.lua(MISREMEMBERED)
    nvim.lua("vim.fn.append(1000, 'old')")
    # A refusal would mean that the server's copy differs.
    nvim.lua("""
        local handlers = require('tenon.server').client().handlers
        local apply = handlers['tenon/applyEdit']
        handlers['tenon/applyEdit'] = function(...)
          handlers['tenon/applyEdit'] = apply
          vim.g.first_try = apply(...)
          return vim.g.first_try
        end
    """)
    nvim.run(edit(name, "old", "new"), done())
    assert nvim.api.vars["first_try"] == {"applied": True}
    assert nvim.lines[1000] == "new"


@pytest.mark.parametrize("last", ["\n", ""])
def test_a_buffer_of_a_few_lines_is_sent_exactly_whatever_is_done_to_it(nvim, last):
    chance = random.Random(2)
    changes = [*CHANGES, "dG", "dgg", "ot<C-n><C-n><Esc>", "I<BS><Esc>", "<C-v>jI#<Esc>", ":m0<CR>", "g-"]
    nvim.open(f"few {len(last)}.txt", "one\ntwo\nthree" + last)
    nvim.run(done())
    for _ in range(400):
        keys = chance.choice(["gg", "G", "2G"]) + chance.choice(changes)
        nvim.lua("vim.cmd('silent! normal! ' .. vim.keycode(...))", keys)
        nvim.command("let &l:undolevels = &l:undolevels | let v:errmsg = ''")
        if chance.random() < 0.6:
            sent, held = nvim.lua(SENT_AND_HELD)
            assert sent == held, keys


def test_bytes_that_are_no_text_do_not_stop_a_task(nvim):
    nvim.project.write("raw.bin", b"caf\xe9\0\nb\n")
    nvim.command("edit ++binary raw.bin")
    nvim.open("beside.txt", "one\n")
    nvim.run(edit("beside.txt", "one", "1"), edit("raw.bin", "b", "x"), done())
    assert nvim.lines == ["1"]
    assert nvim.disk("raw.bin") in (b"caf\xe9\0\nb\n", b"caf\xe9\0\nx\n")


class TestWithoutThePlugin:
    """Neovim's own client drops a stale edit yet says it applied it, and checks nothing at version 0."""

    TYPE_AS_THE_EDIT_ARRIVES = """
        local handlers = vim.lsp.handlers
        local apply = handlers['workspace/applyEdit']
        handlers['workspace/applyEdit'] = function(...)
          handlers['workspace/applyEdit'] = apply
          vim.cmd('normal! ggOtyped')
          return apply(...)
        end
    """

    @pytest.fixture(scope="class")
    @classmethod
    def shared_nvim(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("plain")
        with open_shared(folder, plugin=False, **SHARED_NVIM) as editor:
            yield editor

    @pytest.mark.parametrize(
        "past", ["", "A!<Esc>", "A!<Esc>:silent edit!<CR>"], ids=["opened", "typed in", "reloaded"]
    )
    def test_an_edit_that_meets_a_keystroke_lands_on_the_right_line(self, nvim, past):
        nvim.open("race.txt", "one\ntwo\nthree\n")
        nvim.run(call("read_file", path="race.txt"), done())
        nvim.keys(past)
        first = nvim.lines[0]
        nvim.lua(self.TYPE_AS_THE_EDIT_ARRIVES)
        assert not nvim.run(edit("race.txt", "three", "3"), done()).is_error
        nvim.keys(":silent write<CR>")
        assert nvim.disk("race.txt") == f"typed\n{first}\ntwo\n3\n".encode()

    @pytest.mark.parametrize("name", EDITS)
    def test_the_bytes_survive(self, nvim, name):
        before, change, after = EDITS[name]
        nvim.open(name, before)
        assert not nvim.run(edit(name, *change), done()).is_error
        nvim.keys(":setlocal nofixeol | silent write<CR>")
        assert nvim.disk(name) == after

    def test_a_character_that_the_encoding_lacks_is_refused(self, nvim):
        nvim.open("price.txt", b"caf\xe9\nb\n")
        assert "cannot hold" in nvim.run(edit("price.txt", "b", "5 €"), done()).text
        assert nvim.lines == ["café", "b"]

    def test_a_final_newline_that_saving_adds_is_not_added_again(self, nvim):
        nvim.open("end.txt", "a\nb")
        nvim.run(call("read_file", path="end.txt"), done())
        nvim.keys(":silent write<CR>")
        nvim.run(
            call("read_file", path="end.txt"),
            call("write_to_file", path="end.txt", content="a\nb\nc\n"),
            done(),
        )
        nvim.keys(":silent write<CR>")
        assert nvim.disk("end.txt") == b"a\nb\nc\n"

    def test_a_new_buffer_gets_its_text_without_a_blank_line_or_a_question(self, nvim):
        nvim.open("new.txt")
        nvim.run(call("write_to_file", path="new.txt", content="hi\n"), done())
        assert_no_question_about_the_disk(nvim)
        nvim.keys(":silent update<CR>")
        assert nvim.disk("new.txt") == b"hi\n"
