"""The calls that only speak to the user."""

from tenon.core.errors import ToolError
from tenon.core.events import Said
from tenon.core.results import Result
from tenon.policy.pending import PendingApprovals
from tenon.task.task import Task
from tenon.text.todos import parse_todos
from tenon.tools.proposals import Completion, Question, TodoList


async def show_todos(todos: TodoList, task: Task) -> Result:
    task.announce(parse_todos(todos.text))
    return Result("The user sees the list.")


async def ask_question(question: Question, task: Task, pending: PendingApprovals) -> Result:
    if not pending.attended:
        raise ToolError(
            "Nobody is there to answer. Go on with your best guess, or end your turn with the question."
        )
    return Result(f"The user answers: {await pending.ask(task, question.text, question.options)}")


async def give_answer(completion: Completion, task: Task) -> Result:
    last = task.state.events[-1]
    if not (isinstance(last, Said) and last.text.strip() == completion.answer.strip()):
        task.announce(Said("\n\n" * isinstance(last, Said) + completion.answer))
    return Result("The user sees your answer.", answer=completion.answer)
