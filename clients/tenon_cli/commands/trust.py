"""let this folder's own settings and MCP servers take effect"""

import argparse

from tenon_cli import streams


def run(args: argparse.Namespace) -> int:
    from pathlib import Path

    from tenon.core.trust import PROJECT_FILES, trust
    from tenon.mcp.config import env_files

    root = Path.cwd().resolve()
    if names := trust(root, env_files(root)):
        streams.say(f"Trusted {', '.join(names)}. After a change, run `tenon trust` again.")
    else:
        streams.say(f"Nothing to trust: this folder has no {' or '.join(PROJECT_FILES)}.")
    return 0
