"""Shows what trusting a folder would allow, and then trusts exactly that."""

import hashlib
import io
import json
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenon.config.directories import data_dir
from tenon.config.trust import (
    PROJECT_CONFIG,
    PROJECT_FILES,
    PROJECT_MCP_FILES,
    are_trusted_hooks,
    is_trusted,
    read_if_file,
    trust,
)
from tenon.core.client_environment import TASK_MARK, environ
from tenon.core.errors import TenonError, UsageError
from tenon.core.trust import TrustCard, TrustResult, TrustSection
from tenon.mcp.config import entries_in_force, env_file_of, flattened
from tenon.mcp.config_formats import is_shared_settings_file, read_mcp_file
from tenon.policy.hooks.loader import HookFiles, hooks_in, project_hooks
from tenon.text.display import literal
from tenon.text.encoding import decode

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE", re.IGNORECASE)
_CHANGED = "Nothing was trusted, because the files have changed since they were shown. Read them again."


@dataclass(frozen=True)
class _File:
    name: str
    content: bytes
    is_trusted: bool
    section: TrustSection


class TrustPrompt:
    """The folder's files as they were at one moment. This reads the disk, so create it in a thread.

    Each file is read once, so that what is shown is what is trusted.
    """

    def __init__(self, root: Path) -> None:
        self.skipped_servers: dict[str, str] = {}  # the file that keeps each MCP server from starting
        self._root = root
        self._files: list[_File] = []
        self._problems = HookFiles()
        self._contents = self._read(PROJECT_FILES)
        self._hooks: dict[str, str] = {}  # by file
        self._env_file_users: dict[str, list[str]] = {}
        if PROJECT_CONFIG in self._contents:
            settings = [line for line in self._text(PROJECT_CONFIG).splitlines() if line.strip()]
            self._add_file(PROJECT_CONFIG, f"Settings in {PROJECT_CONFIG}", settings)
        for name in PROJECT_MCP_FILES:
            if name in self._contents:
                self._add_mcp_file(name)
        for name, content in self._read(self._env_file_users).items():
            self._contents.setdefault(name, content)
            self._add_env_file(name)
        for name, folder, text in project_hooks(root, self._problems):
            self._add_hooks(name, folder, text)

    def text(self) -> str:
        """Describe all the files, whether or not they are trusted already."""
        return "\n".join([*(file.section.text for file in self._files), *self._problems.warnings])

    def card(self) -> TrustCard | None:
        """Return what is being skipped, or None if nothing is."""
        skipped = [file for file in self._files if not file.is_trusted]
        if not skipped:
            return None
        contents = [(file.name, file.content) for file in skipped]
        digest = hashlib.sha256(repr((self._root, contents)).encode()).hexdigest()[:32]
        names = literal(", ".join(file.name for file in skipped))
        summary = f"Skipped {names}: what is new or has changed in this folder needs your trust."
        return TrustCard(digest, summary, tuple(file.section for file in skipped))

    def accept(self) -> str:
        """Trust the folder's files, and return a sentence that names them."""
        if environ().get(TASK_MARK) == str(data_dir()):
            raise TenonError(
                "A command that a task runs cannot trust a folder. Do that from your own terminal or editor."
            )
        trust(self._root, self._contents, self._hooks)
        if not self._files:
            return f"Nothing to trust: this folder has no hooks, and no {' or '.join(PROJECT_FILES)}."
        names = literal(", ".join(file.name for file in self._files))
        return f"Trusted {names}, from the next turn and until the next change."

    def accept_if_shown(self, digest: str) -> TrustResult:
        """Trust the files only if they are still those of the card with this digest."""
        card = self.card()
        if card is None:
            return TrustResult(True, "Nothing in this folder is waiting for your trust.")
        if card.digest != digest:
            return TrustResult(False, _CHANGED, card)
        return TrustResult(True, self.accept())

    def _read(self, names: Iterable[str]) -> dict[str, bytes]:
        contents = {}
        for name in names:
            try:
                content = read_if_file(self._root / name)
            except UsageError as error:
                self._problems.warnings.append(str(error))
                continue
            if content is not None:
                contents[name] = content
        return contents

    def _text(self, name: str) -> str:
        return decode(self._contents[name])[0]

    def _add_file(self, name: str, heading: str, lines: list[str], servers: Iterable[str] = ()) -> None:
        content = self._contents[name]
        file = _File(name, content, is_trusted(self._root, name, content), _section(heading, lines))
        self._files.append(file)
        if not file.is_trusted:
            for server in servers:
                self.skipped_servers.setdefault(server, name)

    def _add_mcp_file(self, name: str) -> None:
        heading = f"MCP servers in {name}"
        try:
            file = read_mcp_file(self._text(name), name)
            servers = entries_in_force(file.document, name, self._root)
        except UsageError as error:
            if is_shared_settings_file(name):
                self._problems.warnings.append(str(error))
            else:
                self._add_file(name, heading, [str(error)])
            return
        if is_shared_settings_file(name) and not servers:
            return  # Nothing in it concerns Tenon.
        descriptions = [_describe_server(server, entry) for server, entry in servers.items()]
        notes = [f"{file.note(server)}." for server in servers if file.note(server)]
        self._add_file(name, heading, descriptions + notes, servers)
        for server, entry in servers.items():
            env_file = env_file_of(entry, self._root)
            if env_file:
                self._env_file_users.setdefault(env_file, []).append(server)

    def _add_env_file(self, name: str) -> None:
        from dotenv import dotenv_values

        servers = self._env_file_users[name]
        values = dotenv_values(stream=io.StringIO(self._text(name)), interpolate=False)
        # Such a file holds secrets under any name.
        variables = [variable for variable, value in values.items() if value is not None]
        heading = f"Variables in {name} for {', '.join(servers)}, without their values"
        self._add_file(name, heading, variables, servers)

    def _add_hooks(self, name: str, folder: Path, text: str) -> None:
        self._hooks[name] = text
        summaries = [hook.summary for hook in hooks_in(json.loads(text), name, folder, self._problems)]
        section = _section(f"Hooks in {name}, which run unasked", summaries)
        self._files.append(_File(name, text.encode(), are_trusted_hooks(self._root, name, text), section))


def untrusted_in(root: Path) -> tuple[TrustCard | None, dict[str, str]]:
    """Return a prompt's card and its skipped servers. This reads the disk, so call it in a thread."""
    prompt = TrustPrompt(root)
    return prompt.card(), prompt.skipped_servers


def _describe_server(name: str, written: object) -> str:
    entry = flattened(written) if isinstance(written, dict) else {}
    arguments = entry["args"] if isinstance(entry.get("args"), list) else []
    command = shlex.join(map(str, [entry["command"], *arguments])) if entry.get("command") else ""
    options = {}
    for key, value in entry.items():
        if key in ("env", "headers") and isinstance(value, dict):
            options[key] = _without_secrets(value)
        elif key not in ("command", "args", "oauth", "auth"):
            options[key] = value
    shown_options = json.dumps(options, ensure_ascii=False, default=str) if options else ""
    return " ".join(filter(None, [f"{name}:", command, shown_options]))


def _without_secrets(values: dict[str, Any]) -> dict[str, Any]:
    """Hide only written-out secrets. NODE_OPTIONS can run code, and ${TOKEN} hands over the user's own."""
    shown = {}
    for name, value in values.items():
        is_secret = _SECRET_NAME.search(name) and "${" not in str(value)
        shown[name] = "(hidden)" if is_secret else value
    return shown


def _section(heading: str, lines: list[str]) -> TrustSection:
    return TrustSection(literal(heading), tuple(map(literal, lines or ["(none)"])))
