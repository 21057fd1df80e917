"""Lets a task go on whatever a service refuses in its history, by starting the context afresh with less."""

from collections.abc import Iterator

from tenon.context.compaction import Compactor
from tenon.context.transcript import transcript
from tenon.core.events import Notice
from tenon.core.messages import Text
from tenon.models.model import RequestRejectedError
from tenon.models.tokens import within
from tenon.task.records import ContextRestored

_LEFT_OUT = "The service refused the conversation as it was, so {what}. Go on with the user's newest message."


class RefusalFallback:
    """For one step. Each trial leaves out more than the one before."""

    def __init__(self, compactor: Compactor) -> None:
        self._compactor = compactor
        self._trials: Iterator[tuple[str, str]] | None = None
        self._first: RequestRejectedError | None = None

    def after(self, refusal: RequestRejectedError) -> None:
        """Begins the next trial. Raises the first refusal if there is none, with the history as it was."""
        task, is_first = self._compactor.task, self._first is None
        self._first, self._trials = self._first or refusal, self._trials or iter(self._plan())
        if (trial := next(self._trials, None)) is None:
            if not is_first:
                task.append(ContextRestored())
            raise self._first
        what, text = trial
        task.announce(Notice(f"{refusal.reason} Trying afresh: {what}.", topic="left_out"))
        self._compactor.start_afresh((Text(f"{text}\n\n{_LEFT_OUT.format(what=what)}"),), cause="trial")

    def _plan(self) -> list[tuple[str, str]]:
        state, window = self._compactor.task.state, self._compactor.window.tokens
        blocks = [block for message in state.messages for block in message.blocks]
        said = state.words_as_sent(self._compactor.task.redactor.hide)
        words = [f"<message>\n{within(text, window // 4 // len(said))}\n</message>" for text in said]
        trials = []
        if len(state.messages) > 1 or not all(isinstance(block, Text) for block in blocks):
            story = (
                f"<earlier_conversation>\n{transcript(state.messages, window // 2)}\n</earlier_conversation>"
            )
            trials.append(("it is now plain text, without images and reasoning", story))
        if len(state.messages) > 1 or len(words) > 1 or state.turns > 1:
            trials.append(("only the user's messages are kept", "\n".join(words)))
        if len(words) > 1:
            trials.append(("only the user's newest message is kept", words[-1]))
        return trials


def drop_turn(compactor: Compactor) -> None:
    """A turn that the model declined would make it decline every later one too."""
    story = transcript(compactor.task.state.before_turn[0], compactor.window.tokens // 2)
    carried = (Text(f"<earlier_conversation>\n{story}\n</earlier_conversation>"),) if story else ()
    compactor.start_afresh(carried, cause="declined")
