"""install Tenon's extension in VS Code, or its plugin in Neovim"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plugin", choices=("vscode", "nvim"))
    parser.add_argument(
        "--editor", metavar="PROGRAM", help="the editor's command, such as cursor, or its path"
    )


def run(args: argparse.Namespace) -> int:
    from tenon_cli.install import neovim, vscode

    if args.plugin == "vscode":
        vscode.install(args.editor)
    else:
        neovim.install(args.editor)
    return 0
