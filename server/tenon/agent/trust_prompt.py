"""Shows what `tenon trust` is about to allow."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path

from tenon.config.json_files import read_if_there
from tenon.config.trust import PROJECT_CONFIG, PROJECT_MCP_FILES, are_trusted_hooks, trust
from tenon.core.errors import UsageError
from tenon.mcp.config import entries_in_force, env_files, flattened
from tenon.mcp.config_formats import read_mcp_file
from tenon.policy.hooks.loader import HookFiles, hooks_in, project_hooks
from tenon.text.display import literal


class TrustPrompt:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._problems = HookFiles()
        self._hooks = list(project_hooks(root, self._problems))  # What is shown is what is trusted.

    @property
    def has_new_hooks(self) -> bool:
        return not all(are_trusted_hooks(self._root, name, text) for name, _, text in self._hooks)

    def lines(self) -> Iterator[str]:
        settings = [line for line in read_if_there(self._root / PROJECT_CONFIG).splitlines() if line.strip()]
        yield from _section(f"Settings in {PROJECT_CONFIG}", settings)
        for name in PROJECT_MCP_FILES:
            try:
                file = read_mcp_file(read_if_there(self._root / name), name)
                servers = entries_in_force(file.document, name, self._root)
            except UsageError as error:
                yield str(error)
            else:
                shown = [_server(server, entry) for server, entry in servers.items()]
                notes = [f"{file.note(server)}." for server in servers if file.note(server)]
                yield from _section(f"MCP servers in {name}", shown + notes)
        for name, folder, text in self._hooks:
            hooks = hooks_in(json.loads(text), name, folder, self._problems)
            yield from _section(f"Hooks in {name}, which run unasked", [hook.summary for hook in hooks])
        yield from self._problems.warnings

    def accept(self) -> list[str]:
        return trust(self._root, env_files(self._root), [(name, text) for name, _, text in self._hooks])


def _server(name: str, written: object) -> str:
    entry = flattened(written) if isinstance(written, dict) else {}
    arguments = entry["args"] if isinstance(entry.get("args"), list) else []
    started = shlex.join(map(str, [entry["command"], *arguments])) if entry.get("command") else ""
    more = {
        key: list(value) if key in ("env", "headers") and isinstance(value, dict) else value
        for key, value in entry.items()
    }
    rest = {key: value for key, value in more.items() if key not in ("command", "args", "oauth", "auth")}
    return f"{name}: {started} {json.dumps(rest, ensure_ascii=False) if rest else ''}".rstrip()


def _section(heading: str, lines: list[str]) -> list[str]:
    return [f"{heading}:", *(f"  {literal(line)}".replace("\n", "\n    ") for line in lines)] if lines else []
