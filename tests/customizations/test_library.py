import json

import pytest

from support import call, done
from tenon.agent.built_in_commands import COMMANDS
from tenon.agent.slash_commands import offers, submit
from tenon.context.customizations.registry import load_customizations
from tenon.core.errors import UsageError
from tenon.core.user_message import UserMessage
from tenon.workspace.bounds import Bounds


def skill(project, folder, name, about="Does things.", more=""):
    return project.write(
        f"{folder}/{name}/SKILL.md", f"---\nname: {name}\ndescription: {about}\n{more}---\nBody of {name}."
    )


async def type_in(driver, text, handles=()):
    submitted = await submit(driver.agent, UserMessage(text), None, handles)
    if submitted.sent:
        await driver.agent.wait(submitted.task_id)
    return submitted


@pytest.mark.parametrize(
    ("body", "sent"),
    [
        ("All: $ARGUMENTS", 'All: a "b c"\n</task>'),
        ("$2 then $1, $3 and $1.50", "b c then a, $3 and $1.50\n\nThe user's arguments"),
        ("$1 then $0", "b c then a\n\nThe user's arguments"),
        ("---\narguments: [issue, branch]\n---\n$branch for $issue in $HOME", "b c for a in $HOME"),
        ("In ${CLAUDE_PROJECT_DIR}.", "my project."),
        ("$ARGUMENTS[1] only", 'b c only\n\nThe user\'s arguments: a "b c"'),
        ("Status: !`git status`", "run it first"),
    ],
)
async def test_a_command_gets_its_arguments_and_drops_none(project, service, drive, body, sent):
    project.write(".claude/commands/visit.md", body)
    service.script(done())
    await type_in(drive(), '/visit a "b c"')
    assert sent in service.last.text


@pytest.mark.parametrize(
    ("file", "typed"),
    [
        (".tenon/commands/审查.md", "/审查"),
        (".cursor/commands/fix it.md", "/fix-it"),
        (".github/prompts/fix.prompt.md", "/fix"),
        (".clinerules/workflows/fix.md", "/fix.md"),
        (".claude/commands/git/push.md", "/git:push"),
        (".claude/commands/git/push.md", "/push"),
        ("~/commands/init.md", "/init"),
        (".agents/skills/ship/SKILL.md", "/ship"),
    ],
)
def test_every_tools_commands_run_in_the_terminal(project, service, file, typed):
    project.write(
        file.replace("~", str(project.home)),
        "\ufeff---\r\ndescription: Mine\r\n---\r\nDo 4711 with @a.txt\r\n",
    )
    project.write("a.txt", "attached")
    service.script(done())
    assert "Warning" not in project.tenon("run", typed).stderr
    assert "<task>\nDo 4711" in service.last.text and "1 | attached" in service.last.text


async def test_commands_are_offered_with_their_descriptions_and_two_are_shipped(project, service, drive):
    project.write(".claude/commands/visit.md", "---\ndescription: Goes\nargument-hint: [where]\n---\nGo.")
    project.write(".claude/commands/plan.md", "Not this.")
    skill(project, ".claude/skills", "quiet", more="user-invocable: false\n")
    driver = drive()
    found = {one.text: one.detail for one in await offers(driver.agent, ["review"])}
    assert found["/visit"] == "Goes ([where])" and "/init" in found and "/quiet" not in found
    assert (await type_in(driver, "/plan")).mode == "plan"
    service.script(done())
    await type_in(driver, "/review", ["review"])
    assert "Review the uncommitted changes" in service.last.text and "+Not this." in service.last.text
    with pytest.raises(UsageError, match="no command /gone"):
        await type_in(driver, "/gone")


async def test_a_skill_is_announced_and_its_folder_is_read_unasked(project, service, drive):
    path = skill(project, project.home / ".claude/skills", "ship", "Ships it.")
    skill(project, ".claude/skills", "manual", more="disable-model-invocation: true\n")
    (path.parent / ".env").write_text("private")
    reads = [
        call("read_file", path=name) for name in ("~/.claude/skills/ship/SKILL.md", str(path.parent / ".env"))
    ]
    service.script([*reads, call("delete_file", path=str(path))], done())
    await drive(yes=True, attended=False).run()
    assert service.requests[0].section("Skills")[1:] == ["~/.claude/skills/ship/SKILL.md: Ships it."]
    assert [result.is_error for result in service.last.results] == [False, True, True]


@pytest.mark.parametrize("number", [200, 2000])
async def test_many_skills_do_not_swamp_the_first_request(project, service, drive, number):
    for n in range(number):
        skill(project, project.home / "skills", f"skill-number-{n}", "Words and more words. " * 40)
    service.script(done())
    await drive().run()
    section = "\n".join(service.last.section("Skills"))
    assert len(section) < 10_100 and "~/skills/NAME/SKILL.md" in section
    assert section.count("skill-number") == 200 if number == 200 else section.endswith("others")


async def test_a_broken_file_is_named_and_the_others_load(project, service, drive, tmp_path):
    project.write(".claude/skills/bad/SKILL.md", "---\nname: bad\nno end")
    (tmp_path / "secret.md").write_text("private")
    (project.write(".claude/commands/a.md", "A").parent / "link.md").symlink_to(tmp_path / "secret.md")
    skill(project, ".claude/skills", "good")
    service.script(done())
    driver = drive()
    await driver.run()
    link, bad = (notice.text for notice in driver.of("notice"))
    assert "link.md: it is a link that leads out" in link and "bad/SKILL.md: its front matter" in bad
    assert "good/SKILL.md" in service.last.text


async def test_a_subagent_of_the_users_has_its_prompt_tools_and_model(project, service, drive):
    fields = "name: checker\ndescription: Checks.\ntools: Read, Bash(git:*), Task\nmodel: haiku"
    project.write(".claude/agents/any.md", f"---\n{fields}\n---\nBe strict.")
    service.script(
        call("run_subagent", prompt="Check.", agent="checker"),
        call("execute_command", command="git status"),
        "Fine.",
        done(),
    )
    driver = drive(answers=["approve"])
    await driver.run()
    parent, child = service.requests[:2]
    assert parent.section("More Subagents") == ["checker: Checks."] and child.system.endswith("Be strict.")
    assert [tool["name"] for tool in child.body["tools"]] == [
        "read_file",
        "execute_command",
        "command_status",
        "attempt_completion",
    ]
    assert "haiku" in child.body["model"] and "checker" in driver.approvals[0].title


async def test_a_subagent_keeps_to_the_patterns_of_its_tools(project, service, drive):
    tools = "Bash(git:*), Bash(touch allowed), Write(docs/**)"
    project.write(".claude/agents/a.md", f"---\nname: a\ndescription: A.\ntools: {tools}\n---\nGo.")
    lines = ["touch no", "git status && touch allowed", "git status; touch no", "git log $(touch no)"]
    service.script(
        call("run_subagent", prompt="Check.", agent="a"),
        *(call("execute_command", command=line) for line in lines),
        *(call("write_to_file", path=path, content="x") for path in ("docs/a.md", "no")),
        "Fine.",
        done(),
    )
    await drive(yes=True).run()
    assert project.exists("allowed") and project.exists("docs/a.md") and not project.exists("no")
    assert "only for Bash(git:*), Bash(touch allowed)" in service.requests[2].result.text


def test_context_shows_what_is_in_force_what_is_not_and_what_fills_a_task(project, service):
    project.write("CLAUDE.md", "@more.md")
    project.write("more.md", "word " * 60)
    for name in ("a", "b"):
        project.write(f".claude/commands/{name}.md", "---\nallowed-tools: Bash\n---\nDo.")
    project.write(".cursor/commands/a.md", "Do too.")
    project.write(".claude/settings.json", '{"hooks": {"Stop": []}}')
    service.script(done())
    project.tenon("run", "Hello.")
    shown = project.tenon("context", "last").stdout
    for part in (
        "more.md  100 tokens, imported",
        "/a  .claude/commands/a.md",
        "has the same name",
        "tenon trust",
        "Your messages",
    ):
        assert part in shown
    assert shown.count("allowed-tools") == 1


REPLACEABLE = {
    "changes",
    "commit",
    "delete",
    "discard",
    "merge",
    "remember",
    "rename",
    "review",
    "search",
    "setup",
    "trust",
    "verify",
    "worktree",
}


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - REPLACEABLE))
def test_no_file_takes_the_name_of_a_command_of_tenons(project, name):
    project.write(f".claude/commands/{name}.md", "Mine.")
    skill(project, ".claude/skills", name)
    library = load_customizations(project.root, Bounds(project.root))
    assert library.slash_command(name) is None and name not in library.slash_commands()
    assert [one.problem for one in library.hidden] == [f"/{name} is Tenon's own"]


async def test_the_model_is_told_what_a_skills_variable_stands_for(project, service, drive):
    project.write(".claude/skills/x/SKILL.md", "---\ndescription: X.\n---\nRun ${CLAUDE_SKILL_DIR}/x.py")
    service.script(done())
    await drive().run()
    assert "For ${CLAUDE_SKILL_DIR} in it, write its folder." in service.last.text


async def test_a_skills_own_dollar_digits_stay_and_the_request_arrives(project, service, drive):
    project.write(".claude/skills/theme/SKILL.md", "Gaps are `$1` and `$2`.\n```sh\nawk '{print $3}'\n```")
    service.script(done())
    await type_in(drive(), "/theme widen the sidebar")
    assert all(part in service.last.text for part in ("`$1` and `$2`", "print $3", "widen the sidebar"))


@pytest.mark.parametrize("typed", ["/ship orders", "Ship the orders."])
async def test_a_command_and_a_skill_in_use_outlast_compaction(project, service, drive, typed):
    project.write(".claude/commands/ship.md", "Ship $ARGUMENTS, but never on a Friday.")
    skill(project, ".claude/skills", "unused")
    skill(project, project.home / "skills", "tables")
    read = call("read_file", path=str(project.home / "skills/tables/SKILL.md"))
    service.script(read, done(), "Notes.", "More notes.", done())
    await type_in(drive(), typed)
    for text in ("/compact", "/compact", "Go on."):
        await drive().run(text, task_id="last")
    assert ("never on a Friday" in service.last.text) == typed.startswith("/")
    assert "Body of tables" in service.last.text and "Body of unused" not in service.last.text


async def test_a_skill_that_is_a_link_can_be_read_and_its_targets_neighbours_cannot(
    project, service, drive, tmp_path
):
    target = project.write(tmp_path / "dotfiles/tables.md", "Copy each table first.")
    private = project.write(tmp_path / "dotfiles/diary.md", "private")
    link = project.home / "skills/tables/SKILL.md"
    link.parent.mkdir(parents=True)
    link.symlink_to(target)
    service.script([call("read_file", path=str(link)), call("read_file", path=str(private))], done())
    await drive(attended=False).run()
    assert [result.is_error for result in service.last.results] == [False, True]


async def test_a_readme_is_no_subagent_and_no_command(project, drive):
    project.write(".claude/agents/README.md", "# Our agents")
    project.write(".claude/commands/README.md", "# Our commands")
    library = load_customizations(project.root, Bounds(project.root))
    assert not library.subagents and "README" not in library.commands and not library.warnings()
    assert ".claude/agents/README.md: it is documentation" in await drive().agent.context_report(None)


async def test_an_installed_plugin_gives_its_files_and_the_rest_is_named(project, service, drive):
    claude = project.home / ".claude"
    shop = claude / "plugins/cache/market/shop/1.0"
    skill(project, shop / "skills", "stock")
    project.write(shop / "more/order.md", "Run ${CLAUDE_PLUGIN_ROOT}/order.sh for $ARGUMENTS.")
    project.write(shop / ".claude-plugin/plugin.json", '{"commands": ["./more", "../../outside"]}')
    project.write(shop / "agents/clerk.md", "---\ndescription: Counts.\n---\nCount.")
    project.write(shop / "hooks/hooks.json", "{}")
    installed = {
        name: [{"scope": "user", "installPath": str(shop)}] for name in ("shop@market", "off@market")
    }
    project.write(claude / "plugins/installed_plugins.json", json.dumps({"version": 2, "plugins": installed}))
    enabled = dict.fromkeys(("shop@market", "off@market", "absent@market"), True)
    project.write(claude / "settings.json", json.dumps({"enabledPlugins": enabled}))
    project.write(".claude/settings.json", '{"enabledPlugins": {"off@market": false}}')
    service.script(call("read_file", path=str(shop / "skills/stock/SKILL.md")), done())
    driver = drive(attended=False)
    await type_in(driver, "/shop:order tea")
    assert (
        f"Run {shop.as_posix()}/order.sh for tea." in service.last.text and "shop:clerk" in service.last.text
    )
    assert "Body of stock" in service.last.result.text
    report = await driver.agent.context_report(None)
    assert "The hooks of the plugin shop" in report and "plugin absent" in report and "off:" not in report


@pytest.mark.parametrize(
    "name",
    [".codex/hooks.json", ".gemini/commands/a.toml", ".github/agents/a.agent.md", ".cursor/rules/a.yaml"],
)
async def test_what_is_left_behind_is_named(project, drive, name):
    project.write(name, "{}")
    assert "/".join(name.split("/")[:2]) in await drive().agent.context_report(None)


async def test_a_codex_prompt_runs_as_its_users_type_it(project, service, drive):
    project.write(project.home / ".codex/prompts/pr.md", "Look at $FILE for $WHY.")
    service.script(done())
    await type_in(drive(), r'/prompts:pr FILE=src\a.py WHY="a bug"')
    assert r"Look at src\a.py for a bug." in service.last.text


def test_a_projects_link_that_is_skipped_leaves_the_users_own_skill(project):
    own = skill(project, project.home / ".claude/skills", "tables")
    (project.root / ".claude/skills").mkdir(parents=True)
    (project.root / ".claude/skills/tables").symlink_to(own.parent)
    assert load_customizations(project.root, Bounds(project.root)).skills["tables"].path == own


async def test_the_users_own_settings_and_waiting_servers_are_named_and_tenons_files_are_not(
    project, service, drive
):
    settings = {"env": {"A": "1"}, "permissions": {"deny": ["Bash(touch:*)"]}}
    project.write(project.home / ".claude/settings.json", json.dumps(settings))
    project.write(project.home / ".codex/config.toml", '[mcp_servers.shop]\ncommand = "true"\n')
    project.write(".mcp.json", '{"mcpServers": {"db": {"command": "true"}}}')
    service.script([call("execute_command", command=line) for line in ("touch no", "true")], done())
    driver = drive(yes=True)
    await driver.run()
    report = await driver.agent.context_report(None)
    assert not project.exists("no") and "does not end in" not in report
    assert all(part in report for part in ("`env`, in ~/.claude", "MCP server shop", "Skipped .mcp.json"))
