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
    hidden: list[CustomizationFile] = field(
        default_factory=list
    )  # by another of the same name, or as no such file

    def slash_commands(self) -> dict[str, CustomizationFile]:
        skills = {
            name: one
            for name, one in self.skills.items()
            if one.text("user-invocable").lower() != "false" and name not in OWN_COMMANDS
        }
        own = {name: one for name, one in self.commands.items() if not is_shipped(one)}
        return self.commands | skills | own

    def slash_command(self, name: str) -> CustomizationFile | None:
        """Cline's users add the file's ending, Codex's `prompts:`, and Claude Code's leave out its folder."""
        every, name = self.slash_commands(), name.removesuffix(".md").removeprefix("prompts:")
        if name in OWN_COMMANDS:
            return None
        in_folders = [one for whole, one in every.items() if whole.endswith(f":{name}")]
        return every.get(name) or (in_folders[0] if len(in_folders) == 1 else None)

    def readable_places(self) -> set[Path]:
        """A skill's own files may be read unasked, wherever it lies, and so may a plugin's."""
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
        return [skipped(one, self.root) for one in self.broken]


def load_library(root: Path, bounds: Bounds) -> CustomizationRegistry:
    """It blocks."""
    library = CustomizationRegistry(root)
    shipped = [
        read(CustomizationFile(path, path.stem, None), bounds) for path in sorted(_SHIPPED.glob("*.md"))
    ]
    tables: dict[Kind, dict[str, CustomizationFile]] = {
        "command": library.commands,
        "skill": library.skills,
        "subagent": library.subagents,
    }
    for kind, table in tables.items():
        for file in [*find(kind, bounds), *shipped * (kind == "command")]:
            given = file.text("name") if kind != "command" else ""
            prefix = f"{file.plugin.name}:" if file.plugin else ""
            name = re.sub(r"[^\w.:-]+", "-", prefix + (given or file.name).replace("/", ":"))[:64]
            if _DOCUMENTATION.match(file.path.name) and not file.fields.keys() & {"name", "description"}:
                library.hidden.append(replace(file, problem="it is documentation, with no front matter"))
            elif file.problem or not (file.body or file.text("description")):
                library.broken.append(replace(file, problem=file.problem or "it is empty"))
            elif kind == "command" and name in OWN_COMMANDS:
                library.hidden.append(replace(file, problem=f"/{name} is Tenon's own"))
            elif name not in table:
                table[name] = replace(file, name=name)
            elif not is_shipped(file):
                winner = label(table[name].path, root)
                library.hidden.append(replace(file, problem=f"{winner} has the same name"))
    return library


def is_shipped(file: CustomizationFile) -> bool:
    return file.path.parent == _SHIPPED


def description(file: CustomizationFile) -> str:
    first_line = file.body.partition("\n")[0].lstrip("# ")
    return one_line(
        " ".join([file.text("description") or first_line, file.text("when_to_use")]).strip(), 1024
    )


def skipped(file: CustomizationFile, root: Path) -> str:
    return f"Skipped {why_skipped(file, root)}"


def why_skipped(file: CustomizationFile, root: Path) -> str:
    return f"{one_line(label(file.path, root))}: {file.problem}."
