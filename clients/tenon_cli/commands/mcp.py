"""show the MCP servers, import them from other tools, or sign in to one"""

import argparse
from pathlib import Path

from tenon.core.errors import UsageError
from tenon.text.display import count, one_line
from tenon_cli import streams
from tenon_cli.folder import working_folder

_PATIENCE = 10  # seconds, after the wait that a task would have


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION")
    actions.add_parser("import", help="copy your servers from other agents and editors")
    login = actions.add_parser("login", help="sign in to a server, or give the values that it asks for")
    login.add_argument("server", metavar="SERVER")


def run(args: argparse.Namespace) -> int:
    import asyncio

    if args.action == "import":
        from tenon.mcp.server_import import import_servers

        streams.say("\n".join(import_servers()))
        return 0
    root = working_folder()
    return asyncio.run(_login(root, args.server) if args.action == "login" else _show(root))


async def _show(root: Path) -> int:
    from tenon.mcp.hub import McpHub
    from tenon.mcp.status_report import overview

    hub = McpHub(root)
    try:
        await hub.prepare([root])
        await hub.settle(_PATIENCE)
        for warning in hub.file_warnings:
            streams.complain(warning)
        streams.say(overview(hub))
        return int(
            bool(hub.file_warnings) or any(one.state in ("failed", "starting") for one in hub.status())
        )
    finally:
        await hub.close()


async def _login(root: Path, name: str) -> int:
    import getpass
    import sys
    import threading
    import webbrowser

    from tenon.mcp.config import load
    from tenon.mcp.server import McpServer

    async def open_url(url: str) -> None:
        streams.say(f"Sign in with your browser. If none opens, visit {url}")
        # A text browser returns only when it is closed.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    config = load(root)[0].get(name)
    if config and config.inputs:
        for wanted in config.inputs:
            prompt = f"{one_line(wanted.description)} (hidden; Enter keeps the last one): "
            if value := (getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline()).strip():
                wanted.store(value)
        config = load(root)[0].get(name)
    if config is None or (config.address and not (config.address.url or config.inputs)):
        raise UsageError(f"There is no MCP server `{one_line(name)}` with a `url`. `tenon mcp` lists them.")
    server = McpServer(config, [root], open_url)
    try:
        offer = await server.connected(patient=True)
        streams.say(f"Connected to {one_line(name)}, which has {count(len(offer.tools), 'tool')}.")
        return 0
    finally:
        await server.close()
