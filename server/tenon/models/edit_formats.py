"""Chooses the edit tool that a model was trained on."""

import re

from tenon.config.settings import Settings

EDIT_TOOLS = {"string": "edit_file", "patch": "apply_patch", "blocks": "replace_in_file"}  # by `edit_format`

# These serve only Claude, often under a deployment's name or an ARN that does not say so.
_CLAUDE_CLOUDS = ("bedrock", "vertex", "foundry")
# Gateways add prefixes to an id. Open models that were distilled from Claude carry its name too.
_CLAUDE = re.compile(r"(?:claude|\b(?:sonnet|opus|haiku|fable)\b)(?!.*distill)", re.IGNORECASE)
# This leaves out gpt-4o, gpt-oss and Azure's gpt-35-turbo.
_GPT_5_OR_LATER = re.compile(r"gpt-?(?:[5-9]|1\d)(?![\db])|codex", re.IGNORECASE)


def edit_tool_for(settings: Settings, model: str) -> str:
    """Return the name of the edit tool to offer. `model` is the id of the model in use."""
    if settings.edit_format != "auto":
        return EDIT_TOOLS[settings.edit_format]
    if settings.tool_format == "xml" or settings.provider == "local":
        return EDIT_TOOLS["blocks"]
    if _GPT_5_OR_LATER.search(model):
        return EDIT_TOOLS["patch"]
    if _CLAUDE.search(model) or settings.provider in _CLAUDE_CLOUDS:
        return EDIT_TOOLS["string"]
    return EDIT_TOOLS["blocks"]
