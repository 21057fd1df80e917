"""What a subagent is told and may use. A file can only narrow what its parent has."""

from tenon.config.settings import Settings
from tenon.context.customizations.commands import with_folders
from tenon.context.customizations.discovery import CustomizationFile
from tenon.context.customizations.registry import CustomizationRegistry
from tenon.core.errors import ToolError
from tenon.models.defaults import known_models
from tenon.policy.hooks.claude_names import own_names
from tenon.task.role import SubagentRole
from tenon.tools.catalogue import TOOLS

_BUILT_IN = {
    "explore": SubagentRole(
        "", "", only_reads=True, instructions="You can only read. Search widely, and read little."
    ),
    "general": SubagentRole("", "", only_reads=False),
}
_FAMILIES = ("haiku", "sonnet", "opus", "fable")


def role_named(name: str, library: CustomizationRegistry, settings: Settings) -> SubagentRole:
    # A plugin's own files call its subagents by their bare names.
    in_plugins = [file for whole, file in library.subagents.items() if whole.endswith(f":{name}")]
    is_unique = len(in_plugins) == 1 and name not in _BUILT_IN
    if file := library.subagents.get(name) or (in_plugins[0] if is_unique else None):
        # A file that lists no tools gets none. Only one without that field, or with `*`, gets all.
        has_all = "tools" not in file.fields or "*" in file.items("tools")
        tools = set(TOOLS) if has_all else _tools(file.items("tools"))
        tools -= _tools(file.items("disallowedTools"))
        acts = any(TOOLS[tool].effect in ("edit", "command", "mcp") for tool in tools)
        only_reads = not acts or file.text("permissionMode") == "plan"
        instructions = with_folders(file.body, file, library.root)
        return SubagentRole("", "", only_reads, instructions, frozenset(tools), model_of(file, settings))
    if role := _BUILT_IN.get(name.lower().removesuffix("-purpose")):
        return role
    raise ToolError(
        f"There is no subagent `{name}`.",
        advice=f"Choose from: {', '.join([*_BUILT_IN, *library.subagents])}.",
    )


def model_of(file: CustomizationFile, settings: Settings) -> str:
    """Empty for its parent's, as when it names a family of models that the provider does not have."""
    wanted = file.text("model")
    if wanted.lower() in (*_FAMILIES, "inherit"):
        return next((model for model in known_models(settings) if wanted.lower() in model), "")
    return wanted


def unknown_tools(file: CustomizationFile) -> list[str]:
    return [name for name in file.items("tools") if name != "*" and not _tools([name])]


def _tools(names: list[str]) -> set[str]:
    return {tool for name in names for tool in own_names(name.partition("(")[0])} & TOOLS.keys()
