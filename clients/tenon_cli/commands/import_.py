"""copy your hooks, command rules and MCP servers from other agents"""

import argparse

from tenon_cli import streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only show what would be copied")
    parser.add_argument("--yes", action="store_true", help="do not ask before copying")


def run(args: argparse.Namespace) -> int:
    from tenon.onboarding.config_import import plan_import

    plans = plan_import()
    for heading, plan in plans.items():
        if plan.copied or plan.skipped:
            streams.say("\n  ".join([heading, *plan.copied, *plan.skipped]) + "\n")
    to_write = [plan for plan in plans.values() if plan.copied]
    if not to_write:
        streams.say("Nothing new to copy. Rules, commands, skills and subagents are read where they lie.")
    elif args.dry_run or not (args.yes or streams.confirm("Copy these?")):
        streams.say("Nothing was copied.")
        return 0
    for plan in to_write:
        streams.say("\n".join(plan.write()))
    streams.say("`tenon context` shows what is in force, and what does not carry over.")
    return 0
