"""Tells the model of skills and subagents, in a bounded space however many there are."""

from collections import defaultdict
from collections.abc import Collection

from tenon.context.customizations.commands import folder_variables
from tenon.context.customizations.discovery import CustomizationFile, label
from tenon.context.customizations.registry import CustomizationRegistry, description
from tenon.text.display import count, one_line, shorten

_INSTRUCTIONS = "When one fits the task, read its file first, and follow it."
_FOLDERS = {
    "${CLAUDE_SKILL_DIR}": "its folder",
    "${CLAUDE_PROJECT_DIR}": "the project's folder",
    "${CLAUDE_PLUGIN_ROOT}": "the folder that holds its skills/",
}
_SHORTEST = 25  # characters of a description that still say something


def skills_section(registry: CustomizationRegistry, room: int) -> str:
    """Return the list of the skills that the model may use, in about `room` characters at most."""
    skills = [skill for skill in registry.skills.values() if _is_for_the_model(skill)]
    if not skills:
        return ""
    variables = {variable for skill in skills for variable in folder_variables(skill, registry.root)}
    hints = [f"For {variable} in it, write {_FOLDERS[variable]}." for variable in sorted(variables)]
    instructions = " ".join([_INSTRUCTIONS, *hints])
    room -= len(instructions)
    paths = [one_line(label(skill.path, registry.root), 1000) for skill in skills]
    longest = _room_for_each_description(paths, room)
    if longest < 4 * _SHORTEST:
        return f"{instructions}\n{_list_by_folder(skills, registry, room)}"
    lines = [instructions]
    for path, skill in zip(paths, skills, strict=True):
        lines.append(f"{path}: {shorten(description(skill), longest)}")
    return "\n".join(lines)


def subagents_section(registry: CustomizationRegistry, room: int) -> str:
    return _list_by_name({file.name: file for file in registry.subagents.values()}, room)


def _is_for_the_model(skill: CustomizationFile) -> bool:
    return skill.text("disable-model-invocation").lower() != "true"


def _list_by_folder(skills: list[CustomizationFile], registry: CustomizationRegistry, room: int) -> str:
    """List the skills with each folder named only once, which leaves more room for descriptions."""
    skills_by_pattern: dict[str, dict[str, CustomizationFile]] = defaultdict(dict)
    for skill in skills:
        folder = one_line(label(skill.path.parent.parent, registry.root), 1000)
        name = one_line(skill.path.parent.name)
        skills_by_pattern[f"{folder}/NAME/{skill.path.name}"][name] = skill
    room -= sum(len(pattern) + 6 for pattern in skills_by_pattern)
    parts = []
    for pattern, group in skills_by_pattern.items():
        share = room * len(group) // len(skills)
        parts.append(f"In {pattern}:\n{_list_by_name(group, share)}")
    return "\n".join(parts)


def _list_by_name(files: dict[str, CustomizationFile], room: int) -> str:
    """List the files with their descriptions, or failing that as many of their names as fit."""
    longest = _room_for_each_description(files, room)
    if longest >= _SHORTEST:
        return "\n".join(f"{name}: {shorten(description(file), longest)}" for name, file in files.items())
    names = ", ".join(files)
    if len(names) <= room:
        return names
    *fitting, _cut_name = names[: max(room - 40, 0)].split(", ")
    return ", ".join([*fitting, f"and {count(len(files) - len(fitting), 'other')}"])


def _room_for_each_description(names: Collection[str], room: int) -> int:
    used = sum(len(name) + len(": \n") for name in names)
    return (room - used) // max(len(names), 1)
