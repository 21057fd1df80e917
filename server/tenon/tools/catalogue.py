"""Every tool, in the order in which the model is told of them."""

from collections.abc import Iterable

from tenon.core.messages import ToolSpec
from tenon.models.edit_formats import EDIT_TOOLS
from tenon.task.task import Task
from tenon.tools.access_mcp_resource import access_mcp_resource
from tenon.tools.apply_patch import apply_patch
from tenon.tools.ask_followup_question import ask_followup_question
from tenon.tools.attempt_completion import attempt_completion
from tenon.tools.command_status import command_status
from tenon.tools.declaration import Tool, ToolFlag
from tenon.tools.delete_file import delete_file
from tenon.tools.edit_file import edit_file
from tenon.tools.execute_command import execute_command
from tenon.tools.fetch_url import fetch_url
from tenon.tools.find_definition import find_definition
from tenon.tools.find_references import find_references
from tenon.tools.list_code_definition_names import list_code_definition_names
from tenon.tools.list_files import list_files
from tenon.tools.move_file import move_file
from tenon.tools.read_file import read_file
from tenon.tools.rename_symbol import rename_symbol
from tenon.tools.replace_in_file import replace_in_file
from tenon.tools.run_subagent import run_subagent
from tenon.tools.search_files import search_files
from tenon.tools.update_todos import update_todos
from tenon.tools.use_mcp_tool import use_mcp_tool
from tenon.tools.web_search import web_search
from tenon.tools.write_to_file import write_to_file

TOOLS: dict[str, Tool] = {
    tool.name: tool
    for tool in (
        read_file,
        list_files,
        search_files,
        list_code_definition_names,
        find_definition,
        find_references,
        rename_symbol,
        write_to_file,
        edit_file,
        apply_patch,
        replace_in_file,
        move_file,
        delete_file,
        execute_command,
        command_status,
        use_mcp_tool,
        access_mcp_resource,
        fetch_url,
        web_search,
        run_subagent,
        update_todos,
        ask_followup_question,
        attempt_completion,
    )
}


def offered_tools(task: Task) -> dict[str, Tool]:
    """Return the tools that the task's model was told of, by name."""
    setup = task.state.context.setup
    assert setup
    return {spec.name: TOOLS[spec.name] for spec in setup.tools if spec.name in TOOLS}


def edit_tool_among(specs: Iterable[ToolSpec]) -> str:
    """Return the name of the edit tool that these declarations hold, if they hold one."""
    return next((spec.name for spec in specs if spec.name in EDIT_TOOLS.values()), "")


def accepted_tools(task: Task) -> dict[str, Tool]:
    """Return the tools that the task's model may call. One that may edit may do so in any format."""
    tools = offered_tools(task)
    if any(ToolFlag.EDIT_FORMAT in tool.flags for tool in tools.values()):
        tools |= {name: tool for name, tool in TOOLS.items() if ToolFlag.EDIT_FORMAT in tool.flags}
    return tools
