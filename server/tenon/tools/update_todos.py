from typing import Annotated

from pydantic import BeforeValidator, Field

from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import TodoList

_Joined = BeforeValidator(lambda value: "\n".join(map(str, value)) if isinstance(value, list) else value)


class Args(ToolArguments):
    todos: Annotated[str, _Joined] = Field(description="The whole list, as `- [ ] step` and `- [x] step`.")


@tool("other", "Update the todo list", ToolFlag.QUIET | ToolFlag.NOT_FOR_SUBAGENTS)
async def update_todos(args: Args, context: ToolContext) -> TodoList:
    """Show the user your checklist for work of many steps. Send it along with other calls."""
    return TodoList(args.todos.strip())
