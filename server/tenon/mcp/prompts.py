"""A server's prompts as slash commands."""

import re

from tenon.core.errors import UsageError
from tenon.mcp.server_types import McpPrompt
from tenon.text.display import one_line

_WORD = re.compile(r'\s*(?:([\w-]+)=)?(?:"([^"]*)"(?!\S)|(\S+))')


def command_for(server: str, prompt: str) -> str:
    return re.sub(r"\s+", "-", one_line(f"/{server}:{prompt}"))


def usage(prompt: McpPrompt) -> str:
    return one_line(" ".join(name if needed else f"[{name}]" for name, needed in prompt.arguments.items()))


def parse_arguments(command: str, prompt: McpPrompt, text: str) -> dict[str, str]:
    """Read `name=value` pairs, and other words in order. The last open argument takes the rest."""
    values = {}
    words = []  # each as a value, and as it was typed
    for found in _WORD.finditer(text):
        key, quoted, bare = found.groups()
        if key in prompt.arguments:
            values[key] = bare or quoted
        elif key:
            words.append((found[0].strip(), found[0]))
        else:
            words.append((bare or quoted, found[0]))
    unfilled = [name for name in prompt.arguments if name not in values]
    values |= {name: word for name, (word, _) in zip(unfilled, words, strict=False)}
    if unfilled and len(words) > len(unfilled):
        values[unfilled[-1]] = "".join(typed for _, typed in words[len(unfilled) - 1 :]).strip()
    missing = [name for name, needed in prompt.arguments.items() if needed and name not in values]
    if missing or (words and not unfilled):
        problem = f"needs {one_line(' and '.join(missing))}" if missing else "was given too much"
        raise UsageError(f"{command} {problem}. Write: {command} {usage(prompt)}".strip())
    return values
