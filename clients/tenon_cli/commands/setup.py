"""choose a provider and a model, check the key and store it privately"""

import argparse
import sys

from tenon.core.errors import UsageError
from tenon_cli import streams
from tenon_cli.folder import working_folder


def run(args: argparse.Namespace) -> int:
    from tenon.onboarding.wizard import SetupWizard
    from tenon_cli.event_loop import run_async
    from tenon_cli.views.loading_bar import loading_bar

    try:
        run_async(SetupWizard(working_folder(), _TerminalDialog(), loading_bar).run())
    except EOFError:
        streams.complain("")
        raise UsageError(
            "The input ended. Answer provider, model, URL, key and any workspace, one a line."
        ) from None
    return 0


class _TerminalDialog:
    say = staticmethod(streams.say)
    warn = staticmethod(streams.complain)

    def __init__(self) -> None:
        self.is_interactive = sys.stdin.isatty()

    async def ask(self, prompt: str, *, hidden: bool = False) -> str:
        import getpass

        answer = getpass.getpass(prompt) if hidden and self.is_interactive else input(prompt)
        if not self.is_interactive:
            streams.say("")  # No terminal has echoed the line's end.
        return answer.strip()
