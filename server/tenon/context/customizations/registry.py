"""The commands, skills and subagents in force, by name."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.context.customizations.discovery import CustomizationFile, Kind, find, label, read
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds

_SHIPPED = Path(__file__).parent / "shipped"
_DOCUMENTATION = re.compile(r"(?i:readme)\b|(?:CHANGELOG|CONTRIBUTING|LICENSE|INDEX|AGENTS|CLAUDE)\.")
# Tenon's own slash commands. `/review` is missing, since it is a command file too.
OWN_COMMANDS = """
    new plan act go cancel diff undo redo rewind unqueue compact sandbox cost resume stop approve reject
    history model suggest mcp context help quit
""".split()  # noqa: SIM905


@dataclass
class CustomizationRegistry:
    root: Path
    commands: dict[str, CustomizationFile] = field(default_factory=dict)
    skills: dict[str, CustomizationFile] = field(default_factory=dict)
    subagents: dict[str, CustomizationFile] = field(default_factory=dict)
    broken: list[CustomizationFile] = field(default_factory=list)
    # These lose to another of the same name, or are no customizations at all.
    hidden: list[CustomizationFile] = field(default_factory=list)

    def slash_commands(self) -> dict[str, CustomizationFile]:
        """Return what the user can type. A skill wins over a shipped command, but not over the user's."""
        commands = dict(self.commands)
        for name, skill in self.skills.items():
            is_for_the_user = skill.text("user-invocable").lower() != "false"
            is_taken = name in OWN_COMMANDS or (name in commands and not is_shipped(commands[name]))
            if is_for_the_user and not is_taken:
                commands[name] = skill
        return commands

    def slash_command(self, name: str) -> CustomizationFile | None:
        # Cline's users add the file's ending, Codex's add `prompts:`, and Claude Code's leave out its folder.
        name = name.removesuffix(".md").removeprefix("prompts:")
        if name in OWN_COMMANDS:
            return None
        commands = self.slash_commands()
        return commands.get(name) or find_by_short_name(commands, name)

    def readable_places(self) -> set[Path]:
        """Return the skills' and the plugins' own files and folders, which may be read unasked anywhere."""
        places = set()
        for skill in self.skills.values():
            target = Path(os.path.realpath(skill.path))
            places.add(Path(os.path.realpath(skill.path.parent)))
            # A link may lead to another skill's folder, or to one file among the user's others.
            places.add(target.parent if target.name == skill.path.name else target)
        files = (*self.commands.values(), *self.skills.values(), *self.subagents.values())
        places.update(file.plugin.folder for file in files if file.plugin and file.plugin.folder)
        return places - {Path.home().resolve()}

    def warnings(self) -> list[str]:
        return [skipped(file, self.root) for file in self.broken]


def load_customizations(root: Path, bounds: Bounds) -> CustomizationRegistry:
    """Find the commands, skills and subagents. This reads the disk, so call it in a thread."""
    registry = CustomizationRegistry(root)
    tables: dict[Kind, dict[str, CustomizationFile]] = {
        "command": registry.commands,
        "skill": registry.skills,
        "subagent": registry.subagents,
    }
    for kind, table in tables.items():
        files = find(kind, bounds)
        if kind == "command":
            files += _shipped_commands(bounds)
        for file in files:
            name = _name_of(file, kind)
            if _DOCUMENTATION.match(file.path.name) and not file.fields.keys() & {"name", "description"}:
                registry.hidden.append(replace(file, problem="it is documentation, with no front matter"))
            elif file.problem or not (file.body or file.text("description")):
                registry.broken.append(replace(file, problem=file.problem or "it is empty"))
            elif kind == "command" and name in OWN_COMMANDS:
                registry.hidden.append(replace(file, problem=f"/{name} is Tenon's own"))
            elif name not in table:
                table[name] = replace(file, name=name)
            elif not is_shipped(file):
                winner = label(table[name].path, root)
                registry.hidden.append(replace(file, problem=f"{winner} has the same name"))
    return registry


def _shipped_commands(bounds: Bounds) -> list[CustomizationFile]:
    return [read(CustomizationFile(path, path.stem, None), bounds) for path in sorted(_SHIPPED.glob("*.md"))]


def _name_of(file: CustomizationFile, kind: Kind) -> str:
    """Return the name that it is called by. Colons set off its plugin and its folders."""
    declared_name = "" if kind == "command" else file.text("name")
    name = (declared_name or file.name).replace("/", ":")
    if file.plugin:
        name = f"{file.plugin.name}:{name}"
    return re.sub(r"[^\w.:-]+", "-", name)[:64]


def find_by_short_name(files: dict[str, CustomizationFile], name: str) -> CustomizationFile | None:
    """Return the file that has this name after its plugin's or its folder's, if there is only one."""
    matches = [file for full_name, file in files.items() if full_name.endswith(f":{name}")]
    return matches[0] if len(matches) == 1 else None


def is_shipped(file: CustomizationFile) -> bool:
    return file.path.parent == _SHIPPED


def description(file: CustomizationFile) -> str:
    first_line = file.body.partition("\n")[0].lstrip("# ")
    summary = file.text("description") or first_line
    return one_line(f"{summary} {file.text('when_to_use')}".strip(), 1024)


def skipped(file: CustomizationFile, root: Path) -> str:
    return f"Skipped {why_skipped(file, root)}"


def why_skipped(file: CustomizationFile, root: Path) -> str:
    return f"{one_line(label(file.path, root))}: {file.problem}."
