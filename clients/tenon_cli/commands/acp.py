"""speak the Agent Client Protocol, for Zed, JetBrains and others"""

import argparse

from tenon.core.errors import UsageError
from tenon_cli.commands import setup
from tenon_cli.options import CliOptions, add_model_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--setup", action="store_true", help="run `tenon setup` instead; editors use this to sign in"
    )
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.setup:
        return setup.run(args)

    from tenon_cli.relay.acp import AcpDialect
    from tenon_cli.relay.core import relay

    options = CliOptions.of(args)
    if options.allow_all or options.add_dir:
        raise UsageError("`tenon acp` takes neither --allow-all nor --add-dir. They are for the terminal.")
    return relay(AcpDialect, options.settings())
