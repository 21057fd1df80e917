"""start the language server"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="use standard input and output (the default)")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.relay.core import relay
    from tenon_cli.relay.lsp import LspDialect

    return relay(LspDialect)
