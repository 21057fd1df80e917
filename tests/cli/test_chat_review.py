"""Approvals and questions in the chat, in tmux."""

import re
import threading
from pathlib import Path

import pytest

from support import Reply, call, edit

RUN = call("execute_command", command="mkdir ran")
OLD = "one\n" + "same\n" * 9 + "two\n"


@pytest.fixture
def edits(project, service):
    project.write("a.txt", OLD)
    project.write("b.txt", OLD)
    service.script(
        [edit(name, word, word.upper()) for name in ("a.txt", "b.txt") for word in ("one", "two")], "Over."
    )
    return lambda: [project.read(name).replace("same\n", "").split() for name in ("a.txt", "b.txt")]


def typing_when_it_asks(service, chat, asking, begun):
    gate = threading.Event()
    service.script(Reply(asking, before=lambda: gate.wait(60)), "Over.")
    window = chat("Work")
    window.type(begun)
    window.see_input(f"> {begun}")
    gate.set()
    window.see("This line is no answer")
    return window


@pytest.mark.parametrize(("begun", "rest"), [("then run the tes", "t"), ("y", ""), ("no", " tabs, please")])
def test_a_line_begun_before_an_approval_never_answers_it(project, service, chat, begun, rest):
    window = typing_when_it_asks(service, chat, RUN, begun)
    window.enter(rest)
    window.see(f"Queued: {begun}{rest}" if rest else "“y” was typed before the prompt")
    window.answer("n")
    window.finish("Over.")
    assert not project.exists("ran") and "Their reason" not in service.last.text
    assert not rest or begun + rest in service.last.text


def test_a_draft_is_set_aside_for_an_approval_and_comes_back(project, service, chat):
    window = typing_when_it_asks(service, chat, RUN, "half a thought")
    window.press("C-s")
    window.answer("y")
    window.finish("Over.")
    assert project.exists("ran") and window.input == "> half a thought"


def test_a_line_begun_before_a_question_is_kept_for_afterwards(service, chat):
    asking = call("ask_followup_question", question="Colour?", options=["red", "blue"])
    window = typing_when_it_asks(service, chat, asking, "see step")
    window.enter(" 1")
    window.answer("2", "Your answer:")
    window.finish("Over.")
    assert "> blue" in window.screen and window.input == "> see step 1"
    assert "see step" not in service.last.text


def test_waiting_rings_and_a_mistyped_answer_is_said_to_be_one(project, service, chat):
    service.script(RUN, "Over.")
    window = chat("Work")
    window.answer("yy")
    assert window.variable("pane_title") == "Waiting for you · Tenon · Work"
    assert window.variable("window_bell_flag") == "1"
    window.see("“yy” is not one of the answers.")
    window.answer("yes, but later")
    window.see("That was no answer")
    window.see("Queued: yes, but later")
    window.answer("n too risky")
    window.finish("Over.")
    assert not project.exists("ran") and "Their reason: too risky" in service.last.text
    assert [window.scrollback.count(one) for one in ("rejected", "too risky")] == [1, 1]


def test_one_yes_takes_all_the_edits_of_a_reply(edits, chat):
    window = chat("Work")
    window.answer("y")
    window.finish("Over.")
    assert edits() == [["ONE", "TWO"]] * 2
    assert window.scrollback.count("+TWO") == 2


@pytest.mark.parametrize(
    ("picks", "words"),
    [
        ("nya", [["one", "TWO"], ["ONE", "TWO"]]),
        ("dyn", [["one", "two"], ["ONE", "two"]]),
        ("dd", [["one", "two"]] * 2),
    ],
)
def test_edits_are_picked_by_hunk_and_by_file(edits, chat, picks, words):
    window = chat("Work")
    window.answer("p")
    window.see("a.txt:1 (1 of 4)")
    for pick in picks:
        window.answer(pick, "Apply?")
    window.finish("Over.")
    assert edits() == words


def test_a_hunk_is_rejected_with_a_reason(edits, service, chat):
    window = chat("Work")
    window.answer("p")
    for pick in ("n Mine is better", "y", "a"):
        window.answer(pick, "Apply?")
    window.finish("Over.")
    assert edits() == [["one", "TWO"], ["ONE", "TWO"]] and "a.txt:1: Mine is better" in service.last.text


def test_going_back_to_the_whole_change_forgets_the_picks(edits, chat):
    window = chat("Work")
    window.answer("p")
    window.answer("d", "Apply?")
    window.answer("b", "Apply?")
    window.answer("y")
    window.finish("Over.")
    assert edits() == [["ONE", "TWO"]] * 2


def test_a_proposal_is_changed_in_the_editor(edits, service, chat):
    window = chat("Work", editing=("TWO", "mine"))
    window.answer("e")
    window.see("e 2  b.txt")
    window.answer("e 2")
    window.see("+mine")
    window.answer("p")
    window.answer("d", "Apply?")
    window.answer("y", "Apply?")
    window.finish("Over.")
    assert edits() == [["one", "two"], ["ONE", "mine"]] and "The user changed your edit" in service.last.text


def test_a_changed_proposal_outlives_an_interrupted_turn(edits, chat, tmp_path):
    window = chat("Work", editing=("TWO", "mine"), TMPDIR=str(tmp_path))
    window.answer("e 1")
    window.see("+mine")
    window.press("Escape")
    window.finish("was not applied")
    assert "mine" in Path(re.search(r"It is in (.*a\.txt)", window.scrollback)[1]).read_text()
    assert edits() == [["one", "two"]] * 2


@pytest.mark.parametrize(("columns", "shown"), [(80, r"\n-two\n\+TWO\n"), (130, r"11 -two +│ +11 \+TWO")])
def test_the_diff_has_two_columns_where_they_fit(edits, chat, columns, shown):
    window = chat("--yes", "Work", size=(columns, 24))
    window.finish("Over.")
    window.enter("/diff")
    window.until(lambda: re.search(shown, window.screen.rpartition("Over.")[2]), "the diff")
    assert "b.txt" in window.screen


def test_a_result_is_reviewed_hunk_by_hunk(project, service, chat, edits):
    assert project.tenon("run", "--yes", "Work").returncode == 0
    service.script(edit("b.txt", "ONE", "Uno"), "Softened.")
    window = chat("review", "--yes", size=(90, 60))
    for shown, answer in [
        ("a.txt:1 (1 of 4)", "y"),
        ("a.txt:11 (2 of 4)", "n too loud"),
        ("b.txt:1 (3 of 4)", "c softer"),
        ("+Uno", "d"),
    ]:
        window.see(shown)
        window.answer(answer, "Keep?")
    window.see("1 kept, 3 reverted")
    assert edits() == [["ONE", "two"], ["one", "two"]]
    assert "About b.txt:1: softer" in service.last.text and "too loud" in service.last.text
    window.answer("u", "Done?")
    window.see("Taken back.\n\nb.txt:1")
    window.answer("q", "Keep?")
    window.see("Left with 0")
    assert edits() == [["ONE", "two"], ["Uno", "TWO"]]
