"""copy your hooks, command rules and MCP servers from other agents"""

import argparse

from tenon_cli import streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only show what would be copied")
    parser.add_argument("--yes", action="store_true", help="do not ask before copying")


def run(args: argparse.Namespace) -> int:
    from tenon.mcp.server_import import plan_servers
    from tenon_cli.onboarding.config_import import plan_hooks, plan_rules

    plans = {"MCP servers": plan_servers(), "Hooks": plan_hooks(), "Command rules": plan_rules()}
    for heading, plan in plans.items():
        if plan.copied or plan.skipped:
            streams.say("\n  ".join([heading, *plan.copied, *plan.skipped]) + "\n")
    if not any(plan.copied for plan in plans.values()):
        streams.say("Nothing new to copy. Rules, commands, skills and subagents are read where they lie.")
        streams.say("`tenon context` shows what is in force, and what does not carry over.")
        return 0
    if args.dry_run or not (args.yes or streams.confirm("Copy these?")):
        streams.say("Nothing was copied.")
        return 0
    for plan in plans.values():
        for line in plan.write() if plan.copied else ():
            streams.say(line)
    streams.say("`tenon context` shows what is in force, and what does not carry over.")
    return 0
