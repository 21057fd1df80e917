"""check the settings, the model, the programs and the MCP servers"""

import argparse

from tenon_cli import streams
from tenon_cli.folder import working_folder
from tenon_cli.options import CliOptions


def configure(parser: argparse.ArgumentParser) -> None:
    about = "also run a task with tools, an image, a cancel and a compaction; it costs a few cents"
    parser.add_argument("--task", action="store_true", help=about)


def run(args: argparse.Namespace) -> int:
    from tenon.onboarding.doctor import Doctor
    from tenon.onboarding.findings import Finding
    from tenon_cli.event_loop import run_async
    from tenon_cli.views.loading_bar import loading_bar

    def show(finding: Finding) -> None:
        verdict = "FAIL" if finding.verdict == "fail" else finding.verdict
        streams.say(f"{verdict:<5}{finding.subject:<10}{finding.text}")

    doctor = Doctor(working_folder(), show, loading_bar)
    diagnosis = run_async(doctor.run(CliOptions.of(args).settings(), end_to_end=args.task))
    streams.say(f"\n{diagnosis.summary}")
    return 0 if diagnosis.ok else 1
