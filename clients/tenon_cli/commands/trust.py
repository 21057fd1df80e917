"""let this folder's own settings and MCP servers take effect"""

import argparse

from tenon_cli import streams
from tenon_cli.folder import working_folder


def run(args: argparse.Namespace) -> int:

    from tenon.config.trust import PROJECT_FILES, trust
    from tenon.mcp.config import env_files

    root = working_folder()
    if names := trust(root, env_files(root)):
        streams.say(f"Trusted {', '.join(names)}. After a change, run `tenon trust` again.")
    else:
        streams.say(f"Nothing to trust: this folder has no {' or '.join(PROJECT_FILES)}.")
    return 0
