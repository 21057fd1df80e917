"""Verdicts on the parts of a waiting edit, and where its hunks are while the user types."""

import pytest

from support import call, done, edit, eventually
from support.editor import FakeEditor
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import UsageError
from tenon.core.reviews import DecideResult, VerdictRequest

OLD = "one\n" + "same\n" * 9 + "two\n"
EDITS = [edit(name, word, word.upper()) for name in ("a.txt", "b.txt") for word in ("one", "two")]


class Reviewer:
    def __init__(self, project, service, drive):
        self.project = project
        self.service = service
        self.editor = FakeEditor(project.root)
        self.driver = drive(editor=self.editor)
        self.agent = self.driver.agent

    async def start(self, calls=EDITS):
        self.service.script(calls, done())
        await self.driver.start()
        self.id = (await self.driver.until("approval_asked")).approval.id

    @property
    def review(self):
        return self.driver.reviews[-1]

    @property
    def hunks(self):
        return [hunk for file in self.review.files for hunk in file.hunks]

    def decide(self, verdict, number=None, **rest):
        hunk_id = self.hunks[number - 1].id if number else None
        return self.agent.decide(self.id, VerdictRequest(verdict, hunk_id, **rest))

    async def type(self, name, text):
        self.editor.type(name, text)
        version = self.editor.buffer(self.project.root / name).version
        await eventually(lambda: (name, version) in [(file.path, file.version) for file in self.review.files])

    async def words(self):
        await self.driver.finish()
        return [self.project.read(name).replace("same", "").split() for name in ("a.txt", "b.txt")]


@pytest.fixture
def reviewer(project, service, drive):
    project.write("a.txt", OLD)
    project.write("b.txt", OLD)
    return Reviewer(project, service, drive)


async def test_the_last_verdict_answers_with_the_accepted_hunks_and_the_reasons(reviewer, service):
    await reviewer.start()
    ids = [hunk.id for hunk in reviewer.hunks]
    assert [(hunk.number, hunk.line) for hunk in reviewer.hunks] == [(1, 1), (2, 11), (3, 1), (4, 11)]
    assert reviewer.decide("rejected", 4, reason="Too loud.") == DecideResult(True, ids[0])
    assert reviewer.decide("rejected", 1, reason="A slip.").next == ids[1]
    assert reviewer.decide("accepted", 1).next == ids[1]
    assert reviewer.decide("accepted", path="b.txt").next == ids[1]
    assert [hunk.verdict for hunk in reviewer.hunks] == ["accepted", None, "accepted", "rejected"]
    assert reviewer.decide("rejected", path="a.txt", reason="Keep it.") == DecideResult(True, None)
    assert reviewer.review.status == "answered"
    assert not reviewer.decide("accepted", 4).accepted
    assert await reviewer.words() == [["ONE", "two"], ["ONE", "two"]]
    assert "b.txt:11: Too loud.\na.txt: Keep it." in service.last.text and "slip" not in service.last.text


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (ApprovalAnswer("approve"), [["one", "TWO"], ["ONE", "TWO"]]),
        (ApprovalAnswer("always_task"), [["one", "TWO"], ["ONE", "TWO"]]),
        (ApprovalAnswer("reject"), [["one", "two"], ["one", "two"]]),
        (ApprovalAnswer("approve", hunks=(1,)), [["ONE", "two"], ["one", "two"]]),
    ],
)
async def test_an_answer_to_the_whole_edit_keeps_earlier_rejections(reviewer, answer, words):
    await reviewer.start()
    reviewer.decide("rejected", 1)
    reviewer.decide("accepted", 2)
    assert reviewer.agent.answer(reviewer.id, answer)
    applied = [word.isupper() for file in words for word in file]
    assert [hunk.verdict for hunk in reviewer.hunks] == ["accepted" if yes else "rejected" for yes in applied]
    assert await reviewer.words() == words


async def test_a_held_verdict_waits_and_rejecting_every_hunk_is_a_rejection(reviewer):
    await reviewer.start()
    reviewer.decide("rejected", path="a.txt")
    assert reviewer.decide("rejected", path="b.txt", hold=True) == DecideResult(True, None)
    assert reviewer.review.status == "waiting"
    reviewer.agent.answer(reviewer.id, ApprovalAnswer("always_task"))
    assert await reviewer.words() == [["one", "two"]] * 2
    assert reviewer.driver.of("approval_settled")[0].decision == "reject"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
async def test_a_hunk_is_found_below_21_new_lines_although_one_of_them_looks_like_it(reviewer, project, end):
    old = "first\nsecond\nthird\ntarget\nlast\n".replace("\n", end)
    project.write("a.txt", old)
    reviewer.editor.open("a.txt")
    await reviewer.start(edit("a.txt", "target", "changed"))
    typed = "".join(f"{'target' if number == 3 else number}{end}" for number in range(21))
    await reviewer.type("a.txt", typed + old)
    (hunk,) = reviewer.hunks
    assert (hunk.line, hunk.line_count, hunk.touched, hunk.removed) == (25, 1, False, ("target",))
    reviewer.decide("accepted", 1)
    await reviewer.driver.finish()
    assert reviewer.editor.text("a.txt") == typed + old.replace("target", "changed")


@pytest.mark.parametrize(("mine", "lines"), [("two, mine\nand more\n", 2), ("", 0)])
async def test_a_hunk_that_the_user_edited_or_deleted_is_touched_and_can_be_left_out(reviewer, mine, lines):
    reviewer.editor.open("b.txt")
    await reviewer.start()
    await reviewer.type("b.txt", OLD.replace("two\n", mine))
    assert [hunk.touched for hunk in reviewer.hunks] == [False, False, False, True]
    assert (reviewer.hunks[3].line, reviewer.hunks[3].line_count) == (11, lines)
    await reviewer.type("b.txt", OLD)
    assert not reviewer.hunks[3].touched
    await reviewer.type("b.txt", OLD.replace("two\n", mine))
    reviewer.decide("rejected", 4)
    reviewer.agent.answer(reviewer.id, ApprovalAnswer("approve"))
    assert (await reviewer.words())[0] == ["ONE", "TWO"]
    assert reviewer.editor.text("b.txt") == OLD.replace("two\n", mine).replace("one", "ONE")


async def test_a_buffer_in_the_wrong_encoding_touches_no_hunk_until_it_is_typed_in(reviewer, project):
    project.write("a.txt", "Le café est déjà prêt, voilà.\n".encode("latin-1"))
    misread = (project.root / "a.txt").read_bytes().decode(errors="replace")
    reviewer.editor.open("a.txt", misread)
    await reviewer.start(edit("a.txt", "Le café est déjà prêt, voilà.", "Tea."))
    assert (reviewer.review.files[0].version, reviewer.hunks[0].touched) == (1, False)
    await reviewer.type("a.txt", f"x{misread}")
    assert reviewer.hunks[0].touched


async def test_the_users_own_version_is_reviewed_by_hunk_and_keeps_the_line_ends(reviewer, project, service):
    project.write("a.txt", OLD.replace("\n", "\r\n"))
    await reviewer.start()
    replaced = reviewer.hunks[0].id
    reviewer.decide("rejected", 1)
    draft = reviewer.agent.proposal(reviewer.id)[0].after
    assert draft == OLD.replace("two", "TWO").replace("\n", "\r\n")

    assert reviewer.agent.revise(reviewer.id, "a.txt", OLD.replace("one", "mine").replace("two", "too"))
    file = reviewer.review.files[0]
    assert file.revised and "+mine" in file.diff
    assert [(hunk.added, hunk.verdict) for hunk in file.hunks] == [(("mine",), None), (("too",), None)]
    with pytest.raises(UsageError, match="has no hunk"):
        reviewer.agent.decide(reviewer.id, VerdictRequest("accepted", replaced))
    reviewer.decide("rejected", 2)
    reviewer.agent.answer(reviewer.id, ApprovalAnswer("approve"))
    assert (await reviewer.words())[1] == ["ONE", "TWO"]
    assert project.read("a.txt") == OLD.replace("one", "mine").replace("\n", "\r\n")
    assert "The user changed your edit" in service.last.text


async def test_an_own_version_can_be_rejected_or_given_up_but_must_change_the_file(reviewer):
    await reviewer.start()
    with pytest.raises(UsageError, match=r"leave a\.txt as it is"):
        reviewer.agent.revise(reviewer.id, "a.txt", OLD)
    with pytest.raises(UsageError, match="not a file of that edit"):
        reviewer.agent.revise(reviewer.id, "c.txt", "")
    for path in ("a.txt", "b.txt"):
        reviewer.agent.revise(reviewer.id, path, "mine\n")
    reviewer.agent.revise(reviewer.id, "b.txt", OLD.replace("one", "ONE").replace("two", "TWO"))
    assert [file.revised for file in reviewer.review.files] == [True, False]
    reviewer.decide("rejected", path="a.txt")
    reviewer.decide("accepted", path="b.txt")
    assert await reviewer.words() == [["one", "two"], ["ONE", "TWO"]]


@pytest.mark.parametrize("verdict", ["accepted", "rejected"])
async def test_a_new_empty_file_takes_a_verdict_of_its_own(reviewer, project, verdict):
    await reviewer.start([EDITS[0], call("write_to_file", path="empty.txt", content="")])
    assert [file.kind for file in reviewer.review.files] == ["edit", "create"]
    reviewer.decide("accepted", 1)
    reviewer.decide(verdict, 2)
    assert (await reviewer.words())[0] == ["ONE", "two"]
    assert project.exists("empty.txt") == (verdict == "accepted")


async def test_a_deletion_is_one_hunk_and_a_cancelled_turn_withdraws_its_review(reviewer, project):
    project.write("a.txt", "one\r\ntwo")
    reviewer.editor.open("a.txt")
    await reviewer.start(call("delete_file", path="a.txt"))
    (hunk,) = reviewer.hunks
    assert (reviewer.review.files[0].kind, hunk.line_count, hunk.touched) == ("delete", 2, False)
    reviewer.agent.cancel()
    await reviewer.driver.finish()
    assert reviewer.review.status == "withdrawn" and not reviewer.agent.reviews()
    assert not reviewer.agent.revise(reviewer.id, "a.txt", "")


async def test_another_client_takes_over_a_review_with_its_verdicts(reviewer, project, drive):
    reviewer.editor.open("a.txt")
    await reviewer.start()
    reviewer.decide("rejected", 1)
    reviewer.agent.detach()
    editor = FakeEditor(project.root)
    editor.type("a.txt", OLD.replace("one\n", "one\nsame\nnew\nlines\n"))
    other = drive(editor=editor, beside=reviewer.driver)
    other.task_id = reviewer.driver.task_id
    hunks = (await eventually(lambda: other.reviews))[-1].files[0].hunks
    assert [(hunk.line, hunk.verdict) for hunk in hunks] == [(1, "rejected"), (14, None)]
    assert other.agent.answer(reviewer.id, ApprovalAnswer("approve"))
    await other.finish()
    assert editor.text("a.txt").replace("same", "").split() == ["one", "new", "lines", "TWO"]


def functions(names):
    return "\n".join(
        f"def {name}(path):\n    check(path)\n    return {name}_it(path)\n" for name in names.split()
    )


REORDERED = (functions("load legacy save"), functions("load save reset"))
MOVED = ("a\nb\nlong\n", "long\na\nb\n")


@pytest.mark.parametrize(
    ("texts", "choice", "wanted"),
    [
        (REORDERED, "AA", functions("load save reset")),
        (REORDERED, "AR", functions("load save")),
        (REORDERED, "RA", functions("load legacy save reset")),
        (REORDERED, "RR", functions("load legacy save")),
        (MOVED, "AA", "long\na\nb\n"),
        (MOVED, "AR", "long\na\nb\nlong\n"),
        (MOVED, "RA", "a\nb\n"),
        (MOVED, "RR", "a\nb\nlong\n"),
    ],
)
async def test_any_choice_of_verdicts_writes_just_the_accepted_hunks(
    reviewer, project, texts, choice, wanted
):
    old, new = texts
    project.write("a.txt", old)
    reviewer.service.script(call("read_file", path="a.txt"))
    await reviewer.start(call("write_to_file", path="a.txt", content=new))
    assert len(reviewer.hunks) == 2
    for number, letter in enumerate(choice, 1):
        reviewer.decide("accepted" if letter == "A" else "rejected", number)
    await reviewer.driver.finish()
    assert project.read("a.txt") == wanted
