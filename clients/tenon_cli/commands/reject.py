"""refuse what a task waits for"""

import argparse

from tenon_cli.options import add_task_id


def configure(parser: argparse.ArgumentParser) -> None:
    add_task_id(parser, default="the one that waits")
    parser.add_argument("--reason", metavar="TEXT", default="", help="tell the model why")


def run(args: argparse.Namespace) -> int:
    from tenon.core.approvals import ApprovalAnswer
    from tenon_cli.running_tasks import answer_approval
    from tenon_cli.stored_tasks import with_agent

    with_agent(lambda agent: answer_approval(agent, args.id, ApprovalAnswer("reject", args.reason)))
    return 0
