"""Which language server is for which files, and where it is installed."""

import json
import os
import shlex
import shutil
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from tenon.config.settings import Settings
from tenon.core.client_environment import environ
from tenon.core.executables import find_executable

_MOST_FOLDERS = 40  # that are looked into for a sign of a language
_MOST_NAMES = 500  # in each
_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_LANGUAGE_IDS = {
    "python": ["py", "pyi"],
    "typescript": ["ts", "mts", "cts"],
    "typescriptreact": ["tsx"],
    "javascript": ["js", "mjs", "cjs"],
    "javascriptreact": ["jsx"],
    "go": ["go"],
    "rust": ["rs"],
    "c": ["c", "h"],
    "cpp": ["cc", "cpp", "cxx", "hh", "hpp"],
}


@dataclass(frozen=True)
class Language:
    name: str
    extensions: Sequence[str]
    commands: Sequence[Sequence[str]]  # The first one that is installed is used.
    project_files: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # LSP's `initializationOptions`
    is_configured: bool = False  # whether the command is the user's own choice

    def covers(self, path: Path) -> bool:
        return path.suffix.removeprefix(".") in self.extensions

    def id_of(self, path: Path) -> str:
        """Return LSP's name for the file's language."""
        extension = path.suffix.removeprefix(".")
        return next((name for name, known in _LANGUAGE_IDS.items() if extension in known), self.name)


_BUILT_IN = (
    Language(
        "python",
        ["py", "pyi"],
        [
            ["ty", "server"],
            ["basedpyright-langserver", "--stdio"],
            ["pyrefly", "lsp"],
            ["pyright-langserver", "--stdio"],
        ],
        ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "ty.toml", "pyrightconfig.json"],
    ),
    Language(
        "typescript",
        ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"],
        [["tsc", "--lsp", "--stdio"], ["typescript-language-server", "--stdio"], ["vtsls", "--stdio"]],
        ["tsconfig.json", "jsconfig.json", "package.json"],
        {"disableAutomaticTypingAcquisition": True},
    ),
    Language("go", ["go"], [["gopls"]], ["go.mod", "go.work", "go.sum"], {"pullDiagnostics": True}),
    Language("rust", ["rs"], [["rust-analyzer"]], ["Cargo.toml"]),
    Language(
        "c",
        ["c", "h", "cc", "cpp", "cxx", "hh", "hpp"],
        [["clangd"]],
        ["compile_commands.json", "compile_flags.txt", "CMakeLists.txt", ".clangd"],
    ),
)


@dataclass(frozen=True)
class Program:
    """A language's server as it is installed."""

    language: Language
    arguments: Sequence[str]  # The first is the program's whole path.
    line: str  # the command as the user would type it in the project


def languages(settings: Settings) -> list[Language]:
    """Return the languages that are turned on. The configured ones come first, and so win an extension."""
    built_in = {language.name: language for language in _BUILT_IN}
    found = []
    for name, entry in settings.language_servers.items():
        language = built_in.pop(name, Language(name, (), ()))
        if entry.command:
            language = replace(language, commands=[entry.command], is_configured=True)
        if entry.extensions:
            extensions = [extension.removeprefix(".") for extension in entry.extensions]
            language = replace(language, extensions=extensions)
        if entry.enabled and language.commands and language.extensions:
            found.append(replace(language, options={**language.options, **entry.initialization_options}))
    if environ().get("TENON_NO_BUILT_IN_SERVERS"):
        return [language for language in found if language.is_configured]
    return [*found, *built_in.values()]


def find_program(language: Language, folders: Sequence[Path]) -> Program | None:
    """Return the language's server, if one is installed. `folders` are the workspace's and the project's."""
    on_path = [Path(name) for name in os.get_exec_path(environ()) if os.path.isabs(name)]
    local = program_folders(folders)
    # Nobody is asked about a configured command, so a project must not replace it with a program of its own.
    for places in (on_path, local) if language.is_configured else (local, on_path):
        for name, *arguments in language.commands:
            if os.path.dirname(name):
                found = shutil.which(str(folders[-1] / os.path.expanduser(name)))
            else:
                found = find_executable(name, os.pathsep.join(map(str, places)))
            if not found or not (language.is_configured or _is_usable(name, Path(found))):
                continue
            shown = name
            if places is local and Path(found).is_relative_to(folders[-1]):
                shown = Path(found).relative_to(folders[-1]).as_posix()
            return Program(language, [str(found), *arguments], shlex.join([shown, *arguments]))
    return None


def not_installed(language: Language) -> str:
    """Return the sentence that says what was looked for."""
    names = ["tsc 7" if command[0] == "tsc" else command[0] for command in language.commands]
    return f"No language server for {language.name} is installed: Tenon looked for {', '.join(names)}."


def languages_in(root: Path, candidates: Sequence[Language]) -> list[Language]:
    """Return those that are configured, or whose files show near the top of the folder. This is quick."""
    names: set[str] = set()
    waiting = deque([str(root)])
    for _ in range(_MOST_FOLDERS):
        if not waiting or all(language.is_configured for language in candidates):
            break
        try:
            with os.scandir(waiting.popleft()) as entries:
                for entry in islice(entries, _MOST_NAMES):
                    if not entry.is_dir(follow_symlinks=False):
                        names.update((entry.name, os.path.splitext(entry.name)[1]))
                    elif not entry.name.startswith(".") and entry.name not in ("node_modules", "venv"):
                        waiting.append(entry.path)
        except OSError:
            continue
    present = []
    for language in candidates:
        signs = [*language.project_files, *(f".{extension}" for extension in language.extensions)]
        if language.is_configured or not names.isdisjoint(signs):
            present.append(language)
    return present


def is_in_a_project(path: Path, language: Language, root: Path) -> bool:
    """Tell whether the file is more than a loose script."""
    folders = [folder for folder in path.parents if folder.is_relative_to(root)]
    return any(os.path.exists(folder / name) for folder in folders for name in language.project_files)


def virtual_environment(folders: Sequence[Path]) -> Path | None:
    candidates = (folder / name for folder in folders for name in (".venv", "venv"))
    return next((candidate for candidate in candidates if os.path.isfile(candidate / "pyvenv.cfg")), None)


def python_of(environment: Path) -> Path:
    return environment / _SCRIPTS / ("python.exe" if os.name == "nt" else "python")


def program_folders(folders: Sequence[Path]) -> list[Path]:
    """Return where a project installs programs of its own."""
    names = (f".venv/{_SCRIPTS}", f"venv/{_SCRIPTS}", "node_modules/.bin")
    return [folder / name for folder in folders for name in names if os.path.isdir(folder / name)]


def _is_usable(name: str, program: Path) -> bool:
    if name == "pyright-langserver":
        # The one from PyPI would download Node.
        return shutil.which("node", path=environ().get("PATH")) is not None
    if name != "tsc":
        return True
    # TypeScript has had a language server of its own since version 7. On Windows, `tsc` is no link.
    for package in (
        program.resolve().parent.parent,
        program.parent.parent / "typescript",
        program.parent / "node_modules/typescript",
    ):
        try:
            version = json.loads((package / "package.json").read_bytes())["version"]
            return int(version.partition(".")[0]) >= 7
        except (OSError, ValueError, KeyError):
            continue
    return False
