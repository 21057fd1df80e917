"""choose a provider and a model, check the key and store it privately"""

import argparse

from tenon_cli.folder import working_folder


def run(args: argparse.Namespace) -> int:
    from tenon_cli.onboarding.wizard import interview

    interview(working_folder())
    return 0
