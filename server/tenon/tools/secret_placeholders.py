"""Turns placeholders back into secrets, which happens only in an edit to the file that holds them."""

import asyncio
import json
from collections.abc import Iterable
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.text.secrets.redactor import PLACEHOLDER, restore
from tenon.tools.declaration import ToolContext
from tenon.workspace.readers.notebooks import as_cells, is_notebook


async def with_real_values(written: str, path: Path, current: str | None, context: ToolContext) -> str:
    """Return what the model wrote for a file, with that file's secrets in place of their placeholders."""
    placeholders = PLACEHOLDER.findall(written)
    if not placeholders:
        return written
    seen = context.seen.get(path)
    texts = [text for text in (current, seen.text if seen else None) if text]
    secrets = await asyncio.to_thread(_secrets_in, path, texts, context)
    for placeholder in placeholders:
        # A file may hold such text literally, as a test or a manual does.
        is_literal = placeholder in (current or "")
        is_secret = placeholder in secrets
        if is_literal == is_secret:  # It is neither, or it could mean both.
            name = context.files.label(path)
            raise ToolError(
                f"This edit failed: {placeholder} stands for a secret that Tenon cannot put into "
                f"{name}. A placeholder works only in the file that holds its value now.",
                advice="Read the file again, refer to the secret by its variable, or ask the user "
                "to fill it in.",
                for_user=f"Not applied: the model cannot write a hidden secret into {name}. "
                "Fill it in yourself.",
            )
    return restore(written, secrets)


def refuse_damage(before: str, after: str, diff: str, context: ToolContext) -> None:
    """Refuse a replacement that matched inside a secret, where the model could not see it."""
    for placeholder, value in context.redactor.secrets_in(before).items():
        if value not in diff and after.count(value) < before.count(value):
            raise ToolError(
                f"This edit failed: that would also alter the secret behind {placeholder}.",
                advice="Quote more of the text around each place that you mean.",
            )


def refuse_placeholders(arguments: object) -> None:
    """Refuse a call that would pass a placeholder on as text, and so perhaps overwrite the real value."""
    found = PLACEHOLDER.search(json.dumps(arguments))
    if found:
        raise ToolError(
            f"The call did not run: {found[0]} stands for a hidden secret, and is not its value.",
            advice="Let the program read the secret from its variable or file, or ask the user.",
            for_user="Not run: the model used the placeholder of a hidden secret.",
        )


def _secrets_in(path: Path, texts: Iterable[str], context: ToolContext) -> dict[str, str]:
    secrets = dict[str, str]()
    for text in texts:
        secrets |= context.redactor.secrets_in(text)
        if is_notebook(path):
            secrets |= context.redactor.secrets_in(as_cells(text) or "")
    return secrets
