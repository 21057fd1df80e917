from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import TodoList


def _as_checklist(todos: object) -> object:
    """Accept a list too, of lines or of the objects that Claude Code and Codex take."""
    if not isinstance(todos, list):
        return todos
    lines = []
    for todo in todos:
        match todo:
            case {"content": text} | {"step": text}:
                mark = "x" if todo.get("status") == "completed" else " "
                lines.append(f"- [{mark}] {text}")
            case _:
                lines.append(str(todo))
    return "\n".join(lines)


_Joined = BeforeValidator(_as_checklist)


class Args(ToolArguments):
    OTHER_NAMES: ClassVar = {"plan": "todos"}

    todos: Annotated[str, _Joined] = Field(description="The whole list, as `- [ ] step` and `- [x] step`.")


@tool("other", "Update the todo list", ToolFlag.QUIET | ToolFlag.NOT_FOR_SUBAGENTS)
async def update_todos(args: Args, context: ToolContext) -> TodoList:
    """Show the user your checklist for work of many steps. Send it along with other calls."""
    return TodoList(args.todos.strip())
