"""let this folder's own settings take effect"""

import argparse

from tenon_cli import streams


def run(args: argparse.Namespace) -> int:
    from pathlib import Path

    from tenon.core.trust import PROJECT_FILES, trust

    if names := trust(Path.cwd().resolve()):
        streams.say(f"Trusted {', '.join(names)}. After a change, run `tenon trust` again.")
    else:
        streams.say(f"Nothing to trust: this folder has no {' or '.join(PROJECT_FILES)}.")
    return 0
