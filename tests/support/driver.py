"""A front end in the test's own process."""

from support.waiting import eventually
from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.core.approvals import ApprovalAnswer
from tenon.core.user_message import UserMessage


class Driver:
    """`answers` settle approvals in order; once they run out, an approval waits.

    Each is a decision, an `Answer`, or a function that is given the `Approval` and returns either.
    `settings` count as flags, and `yes` is `--yes`. With `beside`, it joins that driver's project.
    """

    def __init__(
        self,
        root,
        *,
        editor=None,
        answers=(),
        attended=True,
        yes=False,
        beside=None,
        projects=None,
        **settings,
    ):
        self.events = []
        self.answers = list(answers)
        self.task_id = None
        self.states = []
        self.reviews = []
        approved = {"auto_approve": ["read", "edit", "command", "mcp", "web"]} if yes else {}
        self.client = Client(
            editor=editor,
            attended=attended,
            flags=settings | approved,
            on_event=self._hear,
            on_state=self.states.append,
            on_review=self.reviews.append,
        )
        if projects:
            self.agent = projects.join(root, self.client)
        elif beside:
            self.agent = Agent(beside.agent.runner, self.client)
        else:
            self.agent = Agent.open(root, self.client)

    async def start(self, prompt="Do it.", task_id=None, **message):
        self.task_id = await self.agent.send(UserMessage(prompt, **message), task_id)
        return self.task_id

    async def finish(self):
        """Gives the turn's `TurnEnded`."""
        await eventually(lambda: not self.agent.state(self.task_id).running, "the turn's end")
        return self.of("turn_ended")[-1]

    async def run(self, prompt="Do it.", **message):
        await self.start(prompt, **message)
        return await self.finish()

    async def until(self, kind):
        """Gives the newest event of this type, once there is one."""
        return (await eventually(lambda: self.of(kind), kind))[-1]

    def of(self, kind):
        return [event for event in self.events if event.type == kind]

    @property
    def approvals(self):
        return [event.approval for event in self.of("approval_asked")]

    @property
    def said(self):
        return "".join(event.text for event in self.of("text"))

    def _hear(self, _task_id, event):
        self.events.append(event)
        if event.type == "approval_asked" and self.answers:
            answer = self.answers.pop(0)
            answer = answer(event.approval) if callable(answer) else answer
            self.agent.answer(
                event.approval.id, ApprovalAnswer(answer) if isinstance(answer, str) else answer
            )
