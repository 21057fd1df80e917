"""Tells the model of skills and subagents, in a bounded space however many there are."""

from collections import defaultdict

from tenon.context.customizations.commands import folder_variables
from tenon.context.customizations.discovery import CustomizationFile, label
from tenon.context.customizations.registry import CustomizationRegistry, description
from tenon.text.display import count, one_line, shorten

_HOW = "When one fits the task, read its file first, and follow it."
_FOLDERS = {
    "${CLAUDE_SKILL_DIR}": "its folder",
    "${CLAUDE_PROJECT_DIR}": "the project's folder",
    "${CLAUDE_PLUGIN_ROOT}": "the folder that holds its skills/",
}
_SHORTEST = 25  # characters of a description that still say something


def skills_section(library: CustomizationRegistry, room: int) -> str:
    skills = [
        one for one in library.skills.values() if one.text("disable-model-invocation").lower() != "true"
    ]
    if not skills:
        return ""
    used = {variable for skill in skills for variable in folder_variables(skill, library.root)}
    how = " ".join([_HOW, *(f"For {name} in it, write {_FOLDERS[name]}." for name in sorted(used))])
    room -= len(how)
    paths = [one_line(label(one.path, library.root), 1000) for one in skills]
    longest = (room - sum(len(path) + 3 for path in paths)) // len(skills)
    if longest >= 4 * _SHORTEST:
        lines = (
            f"{path}: {shorten(description(one), longest)}" for path, one in zip(paths, skills, strict=True)
        )
        return "\n".join([how, *lines])
    return f"{how}\n{_by_folder(skills, library, room)}"


def subagents_section(library: CustomizationRegistry, room: int) -> str:
    return _listed({one.name: one for one in library.subagents.values()}, room)


def _by_folder(skills: list[CustomizationFile], library: CustomizationRegistry, room: int) -> str:
    folders = defaultdict[str, dict[str, CustomizationFile]](dict)
    for one in skills:
        pattern = f"{one_line(label(one.path.parent.parent, library.root), 1000)}/NAME/{one.path.name}"
        folders[pattern][one_line(one.path.parent.name)] = one
    room -= sum(len(pattern) + 6 for pattern in folders)
    parts = (
        f"In {pattern}:\n{_listed(own, room * len(own) // len(skills))}" for pattern, own in folders.items()
    )
    return "\n".join(parts)


def _listed(files: dict[str, CustomizationFile], room: int) -> str:
    longest = (room - sum(len(name) + 3 for name in files)) // max(len(files), 1)
    if longest >= _SHORTEST:
        return "\n".join(f"{name}: {shorten(description(one), longest)}" for name, one in files.items())
    names = ", ".join(files)
    if len(names) <= room:
        return names
    fitting = names[: max(room - 40, 0)].split(", ")[:-1]
    return ", ".join([*fitting, f"and {count(len(files) - len(fitting), 'other')}"])
