"""return a task's conversation and files to just before a turn"""

import argparse

from tenon_cli import streams
from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser)
    parser.add_argument(
        "--to", metavar="N", help="a turn such as 2, or a message such as m1; without it, they are listed"
    )
    parser.add_argument("--keep-files", action="store_true", help="rewind only the conversation")


def run(args: argparse.Namespace) -> int:
    from tenon_cli.stored_tasks import print_report, with_agent

    if args.to is None:
        streams.say(with_agent(lambda agent: agent.turns(args.id)))
        streams.complain("Choose a turn: tenon rewind --to N")
        return 2
    rewound = with_agent(lambda agent: agent.rewind(args.id, args.to, keep_files=args.keep_files))
    exit_code = print_report(rewound)
    if rewound.mode == "plan":
        streams.say("That turn only planned. To plan again with `tenon run`, add --plan.")
    streams.say(f"Its message was:\n{rewound.prompt}")
    if rewound.attachments.note():
        streams.say("It had attachments. To get those back too, redo, and use /rewind in a chat.")
    return exit_code
