import threading

import pytest

from support import Reply, block, call, done, edit, wait_for

SHARED_NVIM = {}
WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TEXT = "".join(f"{word}\n" for word in WORDS)


def three_hunks(name):
    diff = block("two", "2") + block("five", "five\n5½") + block("eight\nnine", "nine")
    return call("replace_in_file", path=name, diff=diff)


def picture(nvim):
    """The screen, with headings cut to their numbers."""
    return [row.split("  ")[0] for row in nvim.rows if not row.startswith(("\\", "]h", ":Tenon"))]


def removed(nvim):
    marks = nvim.api.api.buf_get_extmarks(0, -1, 0, -1, {"details": True})
    spans = [(row, more["end_row"]) for _, row, _, more in marks if more.get("hl_group") == "TenonRemoved"]
    return [line for first, after in spans for line in nvim.lines[first:after]]


def review(nvim, action):
    nvim.keys(f"<Cmd>lua require('tenon.review').{action}<CR>")


def await_placing(nvim):
    """Waits until the server has found the hunks in what was typed."""
    nvim.lua("require('tenon.review.buffers').await_hunks()")


def test_hunks_show_in_the_buffer_and_follow_the_typing(nvim):
    nvim.open("typing.txt", TEXT)
    window = nvim.api.current.window
    nvim.keys("Ozer")
    nvim.keys("o<CR>half")
    nvim.propose(three_hunks("typing.txt"), done())
    assert (nvim.api.current.window, nvim.eval("mode()")) == (window, "i")
    nvim.keys(" way<CR>more")
    assert nvim.lines == ["zero", "half way", "more", *WORDS]
    await_placing(nvim)
    assert picture(nvim) == [
        *("zero", "half way", "more", "one"),
        *("Tenon 1/3", "two", "2", "three", "four", "five"),
        *("Tenon 2/3", "5½", "six", "seven"),
        *("Tenon 3/3", "eight", "nine"),
    ]
    assert removed(nvim) == ["two", "eight"]

    nvim.keys("<Esc>:Tenon approve<CR>")
    assert not nvim.finish().is_error
    edited = ["zero", "half way", "more", "one", "2", "three", "four", "five", "5½", "six", "seven", "nine"]
    assert nvim.rows == nvim.lines == edited
    assert nvim.disk("typing.txt") == TEXT.encode()
    nvim.keys("u")
    assert nvim.lines == ["zero", "half way", "more", *WORDS]


def test_the_model_learns_what_was_kept_and_why_not_the_rest(nvim):
    nvim.open("partly.txt", TEXT)
    nvim.propose(three_hunks("partly.txt"), done())
    nvim.keys(":Tenon review<CR>")
    nvim.keys("\\a")
    assert "Tenon 1/3  accepted" in nvim.rows
    assert nvim.lines == WORDS
    nvim.keys("\\wno fractions<CR>")
    assert "Tenon 2/3  rejected" in nvim.rows
    assert "5½" not in nvim.rows
    nvim.keys("\\a")
    told = nvim.finish().text
    assert nvim.disk("partly.txt") == b"one\n2\nthree\nfour\nfive\nsix\nseven\nnine\n"
    rejected = told.partition("rejected and not applied")[2].splitlines()
    assert [line for line in rejected if line[:1] in "+-" and line[:3] not in ("+++", "---", "")] == ["+5½"]
    assert "partly.txt:6: no fractions" in told
    nvim.keys("u")
    assert nvim.lines == WORDS


def test_a_verdict_can_be_changed_and_stands_when_the_rest_is_approved(nvim):
    nvim.open("verdict.txt", TEXT)
    nvim.propose(three_hunks("verdict.txt"), done())
    nvim.keys(":Tenon review<CR>")
    nvim.keys("\\a2G\\r:Tenon approve<CR>")
    nvim.finish()
    assert nvim.disk("verdict.txt") == b"one\ntwo\nthree\nfour\nfive\n5\xc2\xbd\nsix\nseven\nnine\n"


def test_allowing_later_edits_keeps_a_rejection(nvim):
    nvim.open("always.txt", TEXT)
    nvim.propose(three_hunks("always.txt"), edit("always.txt", "one", "1"), done())
    nvim.keys(":Tenon review<CR>\\r")
    nvim.keys(":Tenon approve task<CR>")
    nvim.finish()
    assert nvim.lines == ["1", "two", "three", "four", "five", "5½", "six", "seven", "nine"]


@pytest.mark.parametrize("keys", ["\\R", ":Tenon reject<CR>"])
def test_rejecting_the_edit_writes_not_even_what_was_accepted(nvim, keys):
    name = f"second-thoughts-{len(keys)}.txt"
    nvim.open(name, TEXT)
    nvim.propose(three_hunks(name), done())
    nvim.keys(":Tenon review<CR>\\a")
    nvim.keys(keys)
    assert nvim.finish().is_error
    assert nvim.disk(name) == TEXT.encode()


def test_rejecting_everything_changes_nothing(nvim):
    nvim.open("none.txt", TEXT)
    nvim.propose(three_hunks("none.txt"), done())
    review(nvim, "reject_all('leave it')")
    result = nvim.finish()
    assert result.is_error
    assert "leave it" in result.text
    assert nvim.rows == WORDS
    assert nvim.disk("none.txt") == TEXT.encode()


@pytest.mark.parametrize("typing", ["2GA!<Esc>", "3GA!<Esc>", "2Gdd"])
def test_typing_in_or_beside_a_hunk_is_flagged_and_wins(nvim, typing):
    nvim.open("clash.txt", TEXT)
    nvim.propose(edit("clash.txt", "two", "2"), done())
    assert "Your typing" not in "".join(nvim.rows)
    nvim.keys(typing)
    typed = nvim.lines
    nvim.see("Your typing touches this hunk")
    assert removed(nvim) == [line for line in typed if line.startswith("two")]
    review(nvim, "accept_all()")
    assert "This edit failed" in nvim.finish().text
    assert nvim.lines == typed


def test_marks_survive_a_formatter_that_replaces_every_line(nvim):
    nvim.open("format.txt", TEXT)
    nvim.propose(edit("format.txt", "five", "5"), done())
    nvim.api.current.buffer[:] = ["# heading", "", *WORDS]
    wait_for(lambda: removed(nvim) == ["five"])
    assert picture(nvim)[6:9] == ["Tenon 1/1", "five", "5"]


# The first of them is like the line that the hunk replaces.
INSERTED = ["five", *(f"new {number}" for number in range(20))]


def test_21_lines_typed_above_a_hunk_do_not_move_it_to_another_line(nvim):
    nvim.open("above.txt", TEXT)
    nvim.propose(three_hunks("above.txt"), done())
    nvim.keys(":Tenon review<CR>")
    # The verdict follows the typing in one burst, before the server has heard of it.
    nvim.keys(f"ggO{'<CR>'.join(INSERTED)}<Esc>29G\\r")
    assert "Tenon 3/3  rejected" in nvim.rows
    assert picture(nvim)[21:25] == ["one", "Tenon 1/3", "two", "2"]
    nvim.keys("\\A")
    nvim.finish()
    assert nvim.lines == [*INSERTED, "one", "2", "three", "four", "five", "5½", *WORDS[5:]]


def test_21_lines_typed_while_a_review_is_on_its_way_do_not_either(nvim):
    nvim.open("overtaken.txt", TEXT)
    nvim.run(done())
    type_first = """
        local lines, handlers = ..., require('tenon.server').client().handlers
        local draw = handlers['tenon/review']
        handlers['tenon/review'] = function(...)
          handlers['tenon/review'] = draw
          vim.fn.append(0, lines)
          return draw(...)
        end
    """
    nvim.lua(type_first, INSERTED)
    nvim.propose(edit("overtaken.txt", "four\nfive", "four\n5"), done())
    wait_for(lambda: picture(nvim)[24:28] == ["four", "Tenon 1/1", "five", "5"], "the hunk in its place")
    nvim.keys(":Tenon review<CR>")
    assert nvim.eval("line('.')") == 26
    nvim.keys("\\a")
    nvim.finish()
    assert nvim.lines == [*INSERTED, *WORDS[:4], "5", *WORDS[5:]]


def test_hunks_in_a_long_buffer_follow_the_typing_after_a_pause(nvim):
    nvim.open("longer.txt", TEXT + "more\n" * 6000)
    nvim.propose(edit("longer.txt", "five", "5"), done())
    nvim.keys("Otop<Esc>7GA!<Esc>")
    assert removed(nvim) == ["five"]
    nvim.see("Your typing touches this hunk")


@pytest.mark.parametrize("through_link", [False, True])
def test_hunks_land_on_the_right_lines_of_a_file_that_changed_on_disk(nvim, through_link):
    name = f"behind {through_link}.txt"
    nvim.project.write(name, "five\nsix\n")
    if through_link:
        (nvim.project.root / "link.txt").symlink_to(name)
    nvim.open("link.txt" if through_link else name)
    nvim.project.write(name, TEXT)
    nvim.propose(edit(name, "five", "five\nand"), done())
    await_placing(nvim)
    assert picture(nvim)[4:8] == ["five", "Tenon 1/1", "and", "six"]
    nvim.keys("4GA!<Esc>5GA!<Esc>")
    nvim.see("Your typing touches this hunk")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-8-sig"])
def test_a_review_leaves_a_clean_buffer_and_its_undo_history_alone(nvim, encoding):
    nvim.open(f"{encoding}.txt", "café\r\none\r\ntwo\r\n".encode(encoding))
    version = nvim.eval("b:changedtick")
    nvim.propose(edit(f"{encoding}.txt", "one", "thé"), done())
    assert picture(nvim) == ["café", "Tenon 1/1", "one", "thé", "two"]
    assert nvim.eval("b:changedtick") == version
    review(nvim, "accept_hunk()")
    nvim.finish()
    assert nvim.disk(f"{encoding}.txt") == "café\r\nthé\r\ntwo\r\n".encode(encoding)


def test_an_unnamed_buffer_is_reviewed_too(nvim):
    nvim.keys("ione<CR>two<CR>three<Esc>")
    nvim.propose(lambda request: edit(request.section("Neovim Visible Files")[0], "two", "2"), done())
    assert picture(nvim) == ["one", "Tenon 1/1", "two", "2", "three"]
    nvim.keys(":Tenon review<CR>\\a")
    nvim.finish()
    assert nvim.rows == ["one", "2", "three"]


def test_the_users_keys_stay_theirs_and_a_cancel_clears_the_review(nvim):
    nvim.open("keys.txt", TEXT)
    nvim.command(r"nnoremap <buffer> \a <Cmd>let b:mine = 1<CR>")
    before = nvim.api.api.buf_get_keymap(0, "n")
    nvim.propose(three_hunks("keys.txt"))
    assert nvim.api.api.buf_get_keymap(0, "n") == before
    assert "Tenon 1/3  :Tenon review  :Tenon approve  :Tenon reject" in nvim.rows
    nvim.keys(":Tenon review<CR>")
    nvim.keys("\\a")
    assert nvim.eval("b:mine")
    assert not any("accepted" in row or "\\a " in row for row in nvim.rows)
    nvim.keys(":Tenon cancel<CR>")
    nvim.await_event("turn_ended")
    assert nvim.rows == WORDS
    nvim.keys("i<Esc>")
    assert nvim.api.api.buf_get_keymap(0, "n") == before


SPARE_KEYS = ["\\rj", "\\aj", "\\Rj", "\\Aj", "\\wno, too long<CR>"]


def test_the_keys_last_between_two_edits_and_just_after_the_turn(nvim):
    nvim.open("between.txt", TEXT)
    go_on = threading.Event()
    second = Reply(edit("between.txt", "five", "5"), before=lambda: go_on.wait(60))
    nvim.propose(edit("between.txt", "two", "2"), second, done())
    nvim.keys(":Tenon review<CR>\\r")
    for keys in SPARE_KEYS:
        nvim.keys(keys)
    go_on.set()
    assert (nvim.lines, nvim.eval("mode()")) == (WORDS, "n")
    nvim.await_event("approval_asked")
    nvim.keys("\\r")
    assert nvim.finish().is_error
    for keys in SPARE_KEYS:
        nvim.keys("gg" + keys)
    assert (nvim.lines, nvim.eval("mode()")) == (WORDS, "n")
    nvim.keys(":<Esc>")
    assert not nvim.api.api.buf_get_keymap(0, "n")


def test_the_keys_follow_the_user_out_of_a_rejected_file(nvim):
    nvim.open("back.txt", TEXT)
    nvim.propose(call("write_to_file", path="unwanted.txt", content="hi\n"), done())
    nvim.keys(":Tenon review<CR>\\r")
    nvim.keys("\\rj")
    nvim.finish()
    assert nvim.lines == WORDS


@pytest.mark.parametrize("keys", ["\\a", "\\r", "\\f", "\\A", "\\R", "\\wno<CR>"])
@pytest.mark.parametrize("then", ["edit", "move"])
def test_a_key_meant_for_one_approval_does_not_answer_the_next(nvim, keys, then):
    name = f"twice {then} {keys.encode().hex()}.txt"
    nvim.open(name, TEXT)
    second = edit(name, "five", "5") if then == "edit" else call("move_file", path=name, new_path=f"{name}2")
    nvim.propose(edit(name, "two", "2"), second, done())
    nvim.keys(":Tenon review<CR>\\a")
    nvim.reading_time(60_000)
    nvim.await_event("approval_asked")
    nvim.keys(keys)
    nvim.reading_time(0)
    assert nvim.lines == ["one", "2", *WORDS[2:]]
    nvim.keys("\\wseen now<CR>" if then == "edit" else ":Tenon reject seen now<CR>")
    assert "seen now" in nvim.finish().text


def test_a_hunk_off_the_screen_is_shown_before_it_is_decided(nvim):
    nvim.open("long.txt", "".join(f"line {number}\n" for number in range(300)))
    nvim.propose(edit("long.txt", "line 250", "changed"), done())
    review(nvim, "accept_hunk()")
    assert "changed" in nvim.rows
    assert nvim.lua("return require('tenon.review').is_waiting()")
    nvim.keys("\\a")
    nvim.finish()
    assert nvim.lines[250] == "changed"


def test_wide_and_tall_hunks_can_be_read_whole(nvim):
    nvim.open("wide.txt", "first\n")
    wide = "宽" * 100 + "\x1b[0m end"
    content = "".join(f"{line}\n" for line in [wide, *range(200)])
    nvim.propose(edit("wide.txt", "first", content), done())
    nvim.keys(":Tenon review<CR>")
    screen = nvim.rows
    assert screen[0].startswith("Tenon 1/1")
    assert "宽" * 100 + "^[[0m end" in "".join(screen)
    assert any("lines in all" in row for row in screen)
    nvim.keys("\\v")
    assert nvim.lines[:201] == content.splitlines()
    nvim.keys("q")
    assert nvim.lines == ["first"]


@pytest.mark.parametrize("key", ["a", "r"])
def test_a_new_file_opens_only_when_asked_for(nvim, key):
    name = f"new {key}/新 $HOME.txt"
    nvim.open("here.txt", "here\n")
    nvim.propose(call("write_to_file", path=name, content="hi\nthere\n"), done())
    assert nvim.rows == ["here"]
    nvim.keys(":Tenon review<CR>")
    assert picture(nvim)[:3] == ["Tenon 1/1 creates this file", "hi", "there"]
    assert not nvim.project.exists(f"new {key}")
    nvim.keys("\\" + key)
    nvim.finish()
    if key == "a":
        assert nvim.rows == ["hi", "there"]
        assert nvim.disk(name) == b"hi\nthere\n"
    else:
        assert nvim.rows == ["here"]
        assert not nvim.project.exists(f"new {key}")
        assert not nvim.api.funcs.bufexists(name)


def test_a_move_and_a_deletion(nvim):
    nvim.open("old.txt", "one\r\n-two\r\n")
    move = call("move_file", path="old.txt", new_path="moved.txt")
    nvim.propose(move, call("delete_file", path="moved.txt"), done())
    review(nvim, "accept_all()")
    nvim.await_event("approval_asked")
    assert nvim.eval("bufname()") == "moved.txt"
    assert picture(nvim) == ["Tenon 1/1 deletes this file", "one", "-two"]
    assert removed(nvim) == ["one", "-two"]
    review(nvim, "accept_hunk()")
    assert not nvim.finish().is_error
    assert not nvim.project.exists("moved.txt")
    nvim.keys(":checktime<CR>")
    assert nvim.lines == [""]


RENAMER = """
local uris = ...
return vim.lsp.start({ name = 'renamer', root_dir = vim.fn.getcwd(), cmd = function(dispatchers)
  local changes, closing = {}, false
  for _, uri in ipairs(uris) do
    changes[uri] = vim.tbl_map(function(line)
      local range = { start = { line = line, character = 0 }, ['end'] = { line = line, character = 3 } }
      return { range = range, newText = 'new' }
    end, { 0, 2 })
  end
  local answers = {
    initialize = { capabilities = { renameProvider = true } },
    ['textDocument/rename'] = { changes = changes },
  }
  return {
    request = function(method, _, reply)
      vim.schedule(function() reply(nil, answers[method]) end)
      return true, 1
    end,
    notify = function(method) return method ~= 'exit' or dispatchers.on_exit(0, 0) end,
    is_closing = function() return closing end,
    terminate = function() closing = true end,
  }
end })
"""


def test_a_rename_is_reviewed_file_by_file(nvim):
    names = ["r1.txt", "r2.txt", "r3.txt"]
    for name in names:
        nvim.project.write(name, "old\n-\nold\n")
    nvim.open("r1.txt")
    client = nvim.lua(RENAMER, [nvim.project.uri(name) for name in names])
    nvim.propose(call("rename_symbol", path="r1.txt", line=1, symbol="old", new_name="new"), done())
    nvim.keys(":Tenon review<CR>")
    nvim.keys("[h")
    assert nvim.eval("[bufname(), line('.')]") == ["r3.txt", 3]
    nvim.keys("]h\\f")
    assert nvim.eval("bufname()") == "r2.txt"
    review(nvim, "reject_file('generated')")
    assert picture(nvim) == ["Tenon 5/6", "old", "new", "-", "Tenon 6/6", "old", "new"]
    nvim.keys("\\a\\r")
    told = nvim.finish().text
    nvim.lua("vim.lsp.get_client_by_id(...):stop()", client)
    assert [nvim.disk(name) for name in names] == [b"new\n-\nnew\n", b"old\n-\nold\n", b"new\n-\nold\n"]
    assert "r2.txt: generated" in told
    assert told.count("+new") == 3


def test_diff_lists_the_changes_where_they_are_now(nvim):
    nvim.open("listed.txt", TEXT)
    nvim.project.write("from.txt", "x\n")
    nvim.project.write("gone.txt", "x\n")
    others = [
        call("write_to_file", path="made.txt", content="made\n"),
        call("move_file", path="from.txt", new_path="to.txt"),
        call("delete_file", path="gone.txt"),
    ]
    nvim.start(three_hunks("listed.txt"), *others, done())
    for _ in range(4):
        nvim.await_event("approval_asked")
        review(nvim, "accept_all()")
    nvim.finish()
    nvim.keys("ggOtyped<Esc>:Tenon diff<CR>")
    items = wait_for(nvim.api.funcs.getqflist, "the list")
    assert [(nvim.api.funcs.bufname(item["bufnr"]), item["lnum"], item["text"]) for item in items] == [
        ("listed.txt", 3, "2"),
        ("listed.txt", 7, "5½"),
        ("listed.txt", 10, "(removed) eight"),
        ("made.txt", 1, "created"),
        ("to.txt", 1, "moved from from.txt"),
        ("gone.txt", 1, "deleted"),
    ]
    nvim.keys("j<CR>")
    assert nvim.api.current.line == "5½"
