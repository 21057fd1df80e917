"""Lets a task go on whatever a service refuses in its history, by starting the context afresh with less."""

from dataclasses import dataclass

from tenon.context.compaction import Compactor
from tenon.context.transcript import earlier_conversation, transcript
from tenon.core.events import Notice
from tenon.core.messages import Text
from tenon.models.model import RequestRejectedError
from tenon.models.tokens import within
from tenon.task.records import ContextRestored

_LEFT_OUT = "The service refused the conversation as it was, so {what}. Go on with the user's newest message."


@dataclass(frozen=True)
class _Trial:
    description: str  # of what is left out, for the user and the model
    text: str  # all that the new context is told of the old one


class RefusalFallback:
    """Tries ever smaller histories for one step."""

    def __init__(self, compactor: Compactor) -> None:
        self._compactor = compactor
        self._trials: list[_Trial] = []  # that have yet to be tried
        self._first_refusal: RequestRejectedError | None = None

    def after(self, refusal: RequestRejectedError) -> None:
        """Begin the next trial. If there is none, restore the history and raise the first refusal."""
        task = self._compactor.task
        if self._first_refusal is None:
            self._first_refusal = refusal
            self._trials = self._plan_trials()
        elif not self._trials:
            task.append(ContextRestored())
        if not self._trials:
            raise self._first_refusal
        trial = self._trials.pop(0)
        task.announce(Notice(f"{refusal.reason} Trying afresh: {trial.description}.", topic="left_out"))
        explanation = _LEFT_OUT.format(what=trial.description)
        self._compactor.reset_context((Text(f"{trial.text}\n\n{explanation}"),), cause="trial")

    def _plan_trials(self) -> list[_Trial]:
        task = self._compactor.task
        window = self._compactor.window.tokens
        messages = task.state.context.messages
        blocks = [block for message in messages for block in message.blocks]
        texts = task.state.user_messages_as_sent(task.redactor.hide)
        share = window // 4 // max(len(texts), 1)
        user_messages = [f"<message>\n{within(text, share)}\n</message>" for text in texts]
        trials = []
        if len(messages) > 1 or not all(isinstance(block, Text) for block in blocks):
            history = earlier_conversation(transcript(messages, window // 2))
            trials.append(_Trial("it is now plain text, without images and reasoning", history))
        if len(messages) > 1 or len(user_messages) > 1 or task.state.turns > 1:
            trials.append(_Trial("only the user's messages are kept", "\n".join(user_messages)))
        if len(user_messages) > 1:
            trials.append(_Trial("only the user's newest message is kept", user_messages[-1]))
        return trials


def drop_turn(compactor: Compactor) -> None:
    """Take a turn that the model declined out of the context, or it would decline every later one too."""
    history = transcript(compactor.task.state.messages_before_turn, compactor.window.tokens // 2)
    carried = (Text(earlier_conversation(history)),) if history else ()
    compactor.reset_context(carried, cause="declined")
