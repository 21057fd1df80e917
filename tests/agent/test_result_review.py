"""Going through a task's result afterwards: keeping, reverting and commenting on its hunks."""

import pytest

from support import call, done, edit, eventually
from support.editor import FakeEditor
from tenon.core.errors import UsageError
from tenon.core.reviews import DecideResult, VerdictRequest

OLD = "one\nsame\ntwo\nsame too\nthree\n"
EDITS = [edit("a.txt", "one", "ONE"), edit("a.txt", "three", "THREE")]


class Reviewer:
    def __init__(self, project, service, drive):
        self.service = service
        self.editor = FakeEditor(project.root)
        self.driver = drive(editor=self.editor, yes=True)
        self.agent = self.driver.agent

    async def turn(self, *replies):
        self.service.script(*replies, done())
        await self.driver.start(task_id=self.driver.task_id)
        await self.driver.finish()
        await self.open()

    async def open(self):
        return await self.agent.open_review(self.driver.task_id)

    @property
    def review(self):
        return self.driver.reviews[-1]

    @property
    def hunks(self):
        return [hunk for file in self.review.files for hunk in file.hunks]

    async def judge(self, verdict, number=None, **rest):
        hunk_id = self.hunks[number - 1].id if number else None
        return await self.agent.judge(self.review.id, VerdictRequest(verdict, hunk_id, **rest))

    async def type(self, text):
        self.editor.type("a.txt", text)
        version = self.editor.buffers()[0].version
        await eventually(lambda: self.review.files[0].version == version)

    async def changed_lines(self):
        lines = (await self.agent.diff(self.driver.task_id)).splitlines()
        return [line for line in lines if line[:1] in "+-" and line[:3] not in ("+++", "---")]


@pytest.fixture
def reviewer(project, service, drive):
    project.write("a.txt", OLD)
    return Reviewer(project, service, drive)


async def test_a_revert_leaves_the_file_the_diff_and_undo_right_over_several_turns(reviewer, project):
    await reviewer.turn(EDITS)
    project.write("a.txt", "mine\n" + project.read("a.txt"))
    await reviewer.turn([edit("a.txt", "ONE", "UNO"), edit("a.txt", "two", "DOS")])
    assert [(hunk.line, hunk.removed, hunk.added) for hunk in reviewer.hunks] == [
        (2, ("one",), ("UNO",)),
        (4, ("two",), ("DOS",)),
        (6, ("three",), ("THREE",)),
    ]
    assert await reviewer.judge("rejected", 1) == DecideResult(True, reviewer.hunks[1].id)
    assert project.read("a.txt") == "mine\none\nsame\nDOS\nsame too\nTHREE\n"
    assert await reviewer.changed_lines() == ["-three", "+THREE", "-two", "+DOS"]
    assert (await reviewer.agent.undo(None)).complete
    assert project.read("a.txt") == "mine\none\nsame\ntwo\nsame too\nTHREE\n"
    assert (await reviewer.agent.redo(None)).complete
    assert (await reviewer.agent.undo(None, everything=True)).complete
    assert project.read("a.txt") == "mine\n" + OLD


async def test_reverts_are_taken_back_in_any_order(reviewer, project):
    await reviewer.turn(EDITS)
    ids = [hunk.id for hunk in reviewer.hunks]
    assert await reviewer.judge("rejected", path="a.txt") == DecideResult(True, None)
    assert (project.read("a.txt"), await reviewer.changed_lines()) == (OLD, [])
    await reviewer.judge(None, 1)
    assert await reviewer.changed_lines() == ["-one", "+ONE"]
    await reviewer.judge("accepted", 2)
    assert [(hunk.id, hunk.verdict) for hunk in reviewer.hunks] == [(ids[0], None), (ids[1], "accepted")]
    assert project.read("a.txt") == "ONE\nsame\ntwo\nsame too\nTHREE\n"
    await reviewer.agent.undo(None)
    assert project.read("a.txt") == OLD


async def test_hunks_follow_typing_and_a_revert_keeps_it(reviewer, project):
    await reviewer.turn([edit("a.txt", "two", "2a\n2b"), edit("a.txt", "three", "THREE")])
    ids = [hunk.id for hunk in reviewer.hunks]
    reviewer.editor.open("a.txt")
    await reviewer.type("one\nsame\nabove\n2a\ninside\n2b\nbelow\nsame too\nTHREE, mine\n")
    first, second = reviewer.hunks
    assert [first.id, second.id] == ids
    assert (first.line, first.line_count, first.typed_lines, first.added) == (4, 3, (5,), ("2a", "2b"))
    with pytest.raises(UsageError, match=r"a\.txt:8 was not reverted\. You have rewritten"):
        await reviewer.judge("rejected", path="a.txt")
    assert reviewer.editor.text("a.txt") == "one\nsame\nabove\ntwo\ninside\nbelow\nsame too\nTHREE, mine\n"
    assert project.read("a.txt") == "one\nsame\ntwo\nsame too\nTHREE\n"
    assert [(hunk.line, hunk.verdict) for hunk in reviewer.hunks] == [(4, "rejected"), (8, None)]


async def test_a_hunk_that_was_never_saved_goes_from_the_buffer_alone(reviewer, project):
    reviewer.editor.open("a.txt")
    reviewer.editor.type("a.txt", OLD.replace("two", "mine\ntwo"))
    await reviewer.turn(edit("a.txt", "two\n", ""))
    await reviewer.judge("rejected", 1)
    assert reviewer.editor.text("a.txt") == OLD.replace("two", "mine\ntwo")
    assert project.read("a.txt") == OLD


async def test_every_kind_of_change_is_reverted_to_the_byte_and_put_back(reviewer, project):
    files = {
        "crlf 文.txt": b"\xef\xbb\xbfone\r\ntwo",
        "latin.txt": "Le café est très apprécié à Genève.\nend\n".encode("latin-1"),
        "gone.txt": b"bye\n",
        "image.bin": b"\0old",
        "run.sh": b"true\n",
    }
    for name, data in files.items():
        (project.root / name).write_bytes(data)

    def snapshot():
        paths = [path for path in project.root.rglob("*") if ".git" not in path.parts]
        return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}

    before = snapshot()
    await reviewer.turn(
        [edit("crlf 文.txt", "two", "two\nthree"), edit("a.txt", "one", "ONE")],
        call("write_to_file", path="new/file.txt", content="new\n"),
        call("move_file", path="a.txt", new_path="moved/b.txt"),
        call(
            "execute_command",
            command="rm gone.txt; printf '\\0new' > image.bin; chmod +x run.sh; echo end > latin.txt",
        ),
    )
    after = snapshot()
    assert [
        (file.path, hunk.note.split(",")[0]) for file in reviewer.review.files for hunk in file.hunks
    ] == [
        ("crlf 文.txt", ""),
        ("gone.txt", "deleted"),
        ("image.bin", "binary file changed"),
        ("latin.txt", ""),
        ("moved/b.txt", "moved from a.txt"),
        ("moved/b.txt", ""),
        ("new/file.txt", "created"),
        ("run.sh", "mode changed from 644 to 755"),
    ]
    ids = [hunk.id for hunk in reviewer.hunks]
    for hunk_id in ids:
        await reviewer.agent.judge(reviewer.review.id, VerdictRequest("rejected", hunk_id))
    assert snapshot() == before
    assert await reviewer.agent.changes(None) == []
    for hunk_id in ids:
        await reviewer.agent.judge(reviewer.review.id, VerdictRequest(None, hunk_id))
    assert snapshot() == after
    await reviewer.agent.undo(None, doubtful=True)
    assert snapshot() == before


async def test_verdicts_outlast_the_server_and_the_model_hears_of_reverts(reviewer, project, service, drive):
    await reviewer.turn(call("read_file", path="a.txt"), EDITS)
    await reviewer.judge("accepted", 1)
    await reviewer.judge("rejected", 2, reason="Too loud.")
    await reviewer.agent.close()
    later = Reviewer(project, service, drive)
    later.driver.task_id = reviewer.driver.task_id
    await later.turn(edit("a.txt", "two", "TWO"))
    assert [(hunk.added, hunk.verdict) for hunk in later.hunks] == [(("ONE",), "accepted"), (("TWO",), None)]
    told = str(service.last)
    assert "a.txt, at line 5: 1 line added and 1 removed. The user says: Too loud." in told
    assert "-THREE" in told and "+three" in told


async def test_the_review_goes_on_while_the_task_works_on_a_comment(reviewer, project, service, drive):
    await reviewer.turn(EDITS)
    bystander = drive(beside=reviewer.driver)
    other = drive(beside=reviewer.driver)
    shared = await other.agent.open_review(None)
    service.script(edit("a.txt", "ONE", "One"), done())
    await other.agent.comment(shared.id, reviewer.hunks[0].id, "Not so loud.")
    approval = (await other.until("approval_asked")).approval
    assert "About a.txt:1: Not so loud." in str(service.last) and "+ONE" in str(service.last)
    assert reviewer.review.kind == "proposal"
    await reviewer.open()
    assert reviewer.review.running and reviewer.hunks[0].comment == "Not so loud."
    await reviewer.judge("rejected", 2)
    other.agent.decide(approval.id, VerdictRequest("accepted", path="a.txt"))
    await eventually(lambda: reviewer.review.kind == "result" and not reviewer.review.running)
    assert [(hunk.added, hunk.verdict, hunk.comment) for hunk in reviewer.hunks] == [
        (("One",), None, ""),
        (("THREE",), "rejected", ""),
    ]
    assert project.read("a.txt") == OLD.replace("one", "One")
    assert {review.kind for review in bystander.reviews} == {"proposal"}
    reviewer.agent.close_review(shared.id)
    assert reviewer.review.status == "closed" and other.agent.open_reviews()


async def test_a_task_without_changes_has_no_review(reviewer):
    with pytest.raises(UsageError, match="has no changes to review"):
        await reviewer.turn()


async def test_typing_in_a_new_file_stays_and_keeps_the_hunk_from_coming_back_over_it(reviewer, project):
    await reviewer.turn(edit("a.txt", "two", "TWO"), call("write_to_file", path="b.txt", content="new\n"))
    for name in ("a.txt", "b.txt"):
        reviewer.editor.open(name)
    reviewer.editor.type("b.txt", "new\nmine\n")
    await reviewer.judge("rejected", 2)
    assert reviewer.editor.text("b.txt") == "mine\n"
    await reviewer.judge("rejected", 1)
    reviewer.editor.type("a.txt", OLD.replace("two", "zwei"))
    with pytest.raises(UsageError, match="was not put back"):
        await reviewer.judge(None, 1)
    assert (project.read("a.txt"), reviewer.editor.text("a.txt")) == (OLD, OLD.replace("two", "zwei"))


async def test_a_worktrees_result_is_reviewed_there_and_after_the_merge_in_the_project(
    reviewer, project, service
):
    project.git("init", "-q")
    project.git("config", "user.name", "Tester")
    project.git("config", "user.email", "tester@example.com")
    project.git("add", ".")
    project.git("commit", "-qm", "Begin")
    agent = reviewer.agent
    service.script([*EDITS, edit("a.txt", "two", "TWO")], done())
    await reviewer.driver.run(worktree=True)
    await reviewer.open()
    assert reviewer.review.files[0].uri != project.uri("a.txt")
    await reviewer.judge("accepted", 1)
    await reviewer.judge("rejected", 2)
    assert (await agent.merge(None)).complete
    await eventually(lambda: reviewer.review.files[0].uri == project.uri("a.txt"))
    assert [(hunk.added, hunk.verdict) for hunk in reviewer.hunks] == [
        (("ONE",), "accepted"),
        (("THREE",), None),
    ]
    await reviewer.judge("rejected", 2)
    assert project.read("a.txt") == OLD.replace("one", "ONE")
    assert await reviewer.changed_lines() == ["-one", "+ONE"]
    assert (await agent.commit(None, "Shout")).committed
    assert project.git("show", "HEAD:a.txt") == OLD.replace("one", "ONE")
    assert (await agent.undo(None)).complete
    assert project.read("a.txt") == OLD
    await reviewer.open()
    assert [hunk.added for hunk in reviewer.hunks if hunk.verdict != "rejected"] == [("ONE",)]
    assert await reviewer.changed_lines() == ["-one", "+ONE"]
