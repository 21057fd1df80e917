"""Shows what trusting a folder would allow, and then trusts exactly that."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path

from tenon.config.json_files import read_if_there
from tenon.config.trust import PROJECT_CONFIG, PROJECT_FILES, PROJECT_MCP_FILES, are_trusted_hooks, trust
from tenon.core.errors import UsageError
from tenon.mcp.config import entries_in_force, env_files, flattened
from tenon.mcp.config_formats import read_mcp_file
from tenon.policy.hooks.loader import HookFiles, hooks_in, project_hooks
from tenon.text.display import literal


class TrustPrompt:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._problems = HookFiles()
        # The hooks are read once, so that what is shown is what is trusted.
        self._hooks = list(project_hooks(root, self._problems))

    @property
    def has_new_hooks(self) -> bool:
        return not all(are_trusted_hooks(self._root, name, text) for name, _, text in self._hooks)

    def lines(self) -> Iterator[str]:
        settings = [line for line in read_if_there(self._root / PROJECT_CONFIG).splitlines() if line.strip()]
        yield from _section(f"Settings in {PROJECT_CONFIG}", settings)
        for name in PROJECT_MCP_FILES:
            yield from self._mcp_section(name)
        for name, folder, text in self._hooks:
            hooks = hooks_in(json.loads(text), name, folder, self._problems)
            yield from _section(f"Hooks in {name}, which run unasked", [hook.summary for hook in hooks])
        yield from self._problems.warnings

    def accept(self) -> str:
        """Trust the folder's files, and return a sentence that names them."""
        hook_texts = [(name, text) for name, _, text in self._hooks]
        names = trust(self._root, env_files(self._root), hook_texts)
        if names:
            return f"Trusted {', '.join(names)}. After a change, run `tenon trust` again."
        return f"Nothing to trust: this folder has no hooks, and no {' or '.join(PROJECT_FILES)}."

    def _mcp_section(self, file_name: str) -> list[str]:
        try:
            file = read_mcp_file(read_if_there(self._root / file_name), file_name)
            servers = entries_in_force(file.document, file_name, self._root)
        except UsageError as error:
            return [str(error)]
        descriptions = [_describe_server(name, entry) for name, entry in servers.items()]
        notes = [f"{file.note(name)}." for name in servers if file.note(name)]
        return _section(f"MCP servers in {file_name}", descriptions + notes)


def _describe_server(name: str, written: object) -> str:
    entry = flattened(written) if isinstance(written, dict) else {}
    arguments = entry["args"] if isinstance(entry.get("args"), list) else []
    command = shlex.join(map(str, [entry["command"], *arguments])) if entry.get("command") else ""
    options = {}
    for key, value in entry.items():
        if key in ("env", "headers") and isinstance(value, dict):
            options[key] = list(value)  # The values may be secrets.
        elif key not in ("command", "args", "oauth", "auth"):
            options[key] = value
    shown_options = json.dumps(options, ensure_ascii=False) if options else ""
    return f"{name}: {command} {shown_options}".rstrip()


def _section(heading: str, lines: list[str]) -> list[str]:
    if not lines:
        return []
    indented = [f"  {literal(line)}".replace("\n", "\n    ") for line in lines]
    return [f"{heading}:", *indented]
