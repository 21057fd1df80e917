"""choose a provider and a model, check the key and store it privately"""

import argparse


def run(args: argparse.Namespace) -> int:
    from tenon_cli.setting_up.interview import interview

    interview()
    return 0
