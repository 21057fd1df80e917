"""What each command and query takes."""

from typing import Literal

from lsprotocol import types
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from tenon.core.approvals import Decision
from tenon.core.events import Mode
from tenon.core.reviews import Verdict

CommandNames = tuple[str, ...]  # of slash commands, without the slash
_LARGEST_POSITION = 2**31 - 1


class Argument(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, alias_generator=to_camel)


class Position(Argument):
    line: int
    character: int

    def clamped(self) -> types.Position:
        """Return the nearest position that LSP allows."""
        line = min(max(self.line, 0), _LARGEST_POSITION)
        character = min(max(self.character, 0), _LARGEST_POSITION)
        return types.Position(line=line, character=character)


class Range(Argument):
    start: Position
    end: Position


class TaskIdArgument(Argument):
    task_id: str | None = None


class ImageArgument(Argument):
    media_type: Literal["image/png", "image/jpeg", "image/gif", "image/webp"]
    data: str = Field(min_length=1, max_length=5_000_000, pattern=r"^[A-Za-z0-9+/]*=*$")


class SelectionArgument(Argument):
    """A selection whose text was taken when it was made, since its lines may have moved."""

    uri: str
    first_line: int = Field(ge=1)
    last_line: int = Field(ge=1)
    text: str


class TextArgument(Argument):
    text: str
    name: str = ""
    about: str = ""  # the path of a file that the text may quote


class TaskArgument(TaskIdArgument):
    prompt: str
    uri: str | None = None
    range: Range | None = None
    mode: Mode | None = None  # Without it, a new turn acts and a running turn keeps its mode.
    context: str = ""  # It is withheld from the model if `uri` is a secret file.
    show: bool = False
    worktree: bool = False
    images: tuple[ImageArgument, ...] = Field((), max_length=20)
    selections: tuple[SelectionArgument, ...] = Field((), max_length=100)
    texts: tuple[TextArgument, ...] = Field((), max_length=100)


class EditArgument(Argument):
    uri: str
    range: Range
    prompt: str
    preview: bool = False


class EditIdArgument(Argument):
    id: str


class RefineEditArgument(EditIdArgument):
    prompt: str = ""


class InputArgument(TaskArgument):
    handles: CommandNames = ()


class ModeArgument(TaskIdArgument):
    mode: Mode


class OpenArgument(TaskIdArgument):
    uri: str | None = None
    new: bool = False


class SendArgument(Argument):
    uri: str
    mode: Mode | None = None
    keep_mode: bool = False


class RedoArgument(TaskIdArgument):
    skip: bool = False


class UndoArgument(RedoArgument):
    all: bool = False
    preview: bool = False
    doubtful: bool = False


class MergeArgument(TaskIdArgument):
    resolve: bool = False
    protected: bool = False


class RewindArgument(TaskIdArgument):
    turn: int | None = None  # counted from 1
    message: int | None = None  # the `queued` of a message that was sent during a turn
    keep_files: bool = False


class RenameArgument(TaskIdArgument):
    title: str


class DeleteArgument(Argument):
    task_id: str = Field(min_length=1)  # A deletion never guesses its task.
    discard: bool = False


class CommitArgument(TaskIdArgument):
    message: str | None = None
    doubtful: bool = False


class ApprovalIdArgument(Argument):
    id: str


class FindingArgument(Argument):
    finding: str


class FileText(Argument):
    path: str
    text: str


class StopArgument(TaskIdArgument):
    id: int | None = None


class AnswerArgument(Argument):
    id: str
    decision: Decision | None = None
    reason: str = ""
    hunks: tuple[int, ...] | None = None  # Without it, every hunk that is not rejected is approved.
    changed: tuple[FileText, ...] = ()
    text: str | None = None


class DecideArgument(ApprovalIdArgument):
    verdict: Verdict | None = None  # Some editors leave a null out.
    hunk: int | None = None
    path: str | None = None  # It stands for the file's undecided hunks, or for all if none is undecided.
    reason: str = ""
    hold: bool = False


class CommentArgument(ApprovalIdArgument):
    hunk: int
    text: str


class ReviseArgument(ApprovalIdArgument):
    path: str
    text: str


class FolderArgument(Argument):
    uri: str | None = None


class TasksArgument(FolderArgument):
    query: str = ""


class ChangesArgument(TaskIdArgument):
    texts: bool = False


class CompleteArgument(FolderArgument):
    word: str
    handles: CommandNames = ()


class TrustArgument(FolderArgument):
    digest: str
    task_id: str | None = None  # It chooses the workspace folder, as `uri` does.


class TryServiceArgument(FolderArgument):
    provider: str
    url: str | None = None
    key: str | None = None
    model: str | None = None
    save: bool = False


class StatusArgument(FolderArgument):
    task_id: str | None = None
    connect: bool = False
    list_models: bool = False
