"""What a subagent is told and may use. A file can only narrow what its parent has."""

from tenon.config.settings import Settings
from tenon.context.customizations.commands import fill_folder_variables
from tenon.context.customizations.discovery import CustomizationFile
from tenon.context.customizations.registry import CustomizationRegistry, find_by_short_name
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


def role_named(name: str, registry: CustomizationRegistry, settings: Settings) -> SubagentRole:
    file = registry.subagents.get(name)
    if file is None and name not in _BUILT_IN:
        # A plugin's own files call its subagents by their bare names.
        file = find_by_short_name(registry.subagents, name)
    if file:
        return _role_of(file, registry, settings)
    built_in = _BUILT_IN.get(name.lower().removesuffix("-purpose"))
    if built_in:
        return built_in
    raise ToolError(
        f"There is no subagent `{name}`.",
        advice=f"Choose from: {', '.join([*_BUILT_IN, *registry.subagents])}.",
    )


def _role_of(file: CustomizationFile, registry: CustomizationRegistry, settings: Settings) -> SubagentRole:
    # A file that lists no tools gets none. Only one without that field, or with `*`, gets all.
    has_all_tools = "tools" not in file.fields or "*" in file.items("tools")
    tools = set(TOOLS) if has_all_tools else _tenon_tools(file.items("tools"))
    tools -= _tenon_tools(file.items("disallowedTools"))
    can_change_things = any(TOOLS[tool].effect in ("edit", "command", "mcp") for tool in tools)
    only_reads = not can_change_things or file.text("permissionMode") == "plan"
    instructions = fill_folder_variables(file.body, file, registry.root)
    model = model_of(file, settings)
    has_worktree = file.text("isolation") == "worktree"
    only_for = {} if has_all_tools else _rules_by_tool(file.items("tools"))
    return SubagentRole("", "", only_reads, instructions, frozenset(tools), model, has_worktree, only_for)


def _rules_by_tool(names: list[str]) -> dict[str, list[str]]:
    """Return the entries that name each tool, such as `Bash(git:*)`. A tool that is named bare has none."""
    whole_tools = _tenon_tools([name for name in names if "(" not in name])
    rules: dict[str, list[str]] = {}
    for name in names:
        for tool in _tenon_tools([name]) - whole_tools:
            rules.setdefault(tool, []).append(name)
    return rules


def model_of(file: CustomizationFile, settings: Settings) -> str:
    """Return the subagent's model, or nothing for its parent's.

    It also gets its parent's if it names a family of models that the provider does not have.
    """
    wanted = file.text("model")
    if wanted.lower() in (*_FAMILIES, "inherit"):
        return next((model for model in known_models(settings) if wanted.lower() in model), "")
    return wanted


def unknown_tools(file: CustomizationFile) -> list[str]:
    return [name for name in file.items("tools") if name != "*" and not _tenon_tools([name])]


def _tenon_tools(names: list[str]) -> set[str]:
    """Return Tenon's tools for names as a file gives them, such as `Read` or `Bash(git:*)`."""
    tools: set[str] = set()
    for name in names:
        tools.update(own_names(name.partition("(")[0]))
    return tools & TOOLS.keys()
