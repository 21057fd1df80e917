"""show the MCP servers, import them from other tools, or sign in to one"""

import argparse
import sys

from tenon_cli import streams
from tenon_cli.folder import working_folder


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION")
    actions.add_parser("import", help="copy your servers from other agents and editors")
    login = actions.add_parser("login", help="sign in to a server, or give the values that it asks for")
    login.add_argument("server", metavar="SERVER")


def run(args: argparse.Namespace) -> int:
    import asyncio

    if args.action == "import":
        from tenon.onboarding.config_import import import_servers

        streams.say("\n".join(import_servers()))
        return 0

    from tenon.onboarding.mcp_servers import sign_in, try_servers

    if args.action == "login":
        streams.say(asyncio.run(sign_in(working_folder(), args.server, _ask_secret, _open_url)))
        return 0
    report = asyncio.run(try_servers(working_folder()))
    for warning in report.warnings:
        streams.complain(warning)
    streams.say(report.text)
    return 0 if report.ok else 1


async def _ask_secret(description: str) -> str:
    import getpass

    prompt = f"{description} (hidden; Enter keeps the last one): "
    answer = getpass.getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline()
    return answer.strip()


async def _open_url(url: str) -> None:
    import threading
    import webbrowser

    streams.say(f"Sign in with your browser. If none opens, visit {url}")
    # A text browser returns only when it is closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
