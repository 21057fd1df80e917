"""Performs the calls that only speak to the user."""

from tenon.core.errors import ToolError
from tenon.core.events import TextDelta
from tenon.core.results import ToolOutcome
from tenon.policy.pending import PendingApprovals
from tenon.task.task import Task
from tenon.text.todos import parse_todos
from tenon.tools.proposals import CompletionProposal, QuestionProposal, TodoList


async def show_todos(todos: TodoList, task: Task) -> ToolOutcome:
    task.announce(parse_todos(todos.text))
    return ToolOutcome("The user sees the list.")


async def ask_question(question: QuestionProposal, task: Task, pending: PendingApprovals) -> ToolOutcome:
    if not task.attended:
        raise ToolError(
            "Nobody is there to answer.",
            advice="Go on with your best guess, or end your turn with the question.",
        )
    answer = await pending.ask(task, question.text, question.options)
    return ToolOutcome(f"The user answers: {answer}")


async def give_answer(completion: CompletionProposal, task: Task) -> ToolOutcome:
    last = task.state.events[-1]
    if not isinstance(last, TextDelta):
        task.announce(TextDelta(completion.answer))
    elif last.text.strip() != completion.answer.strip():  # The model may have just said the same.
        task.announce(TextDelta(f"\n\n{completion.answer}"))
    return ToolOutcome("The user sees your answer.", answer=completion.answer)
