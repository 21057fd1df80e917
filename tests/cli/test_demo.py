from support import done


def test_the_demo_needs_no_key_and_leaves_nothing(project, tmp_path):
    scratch = tmp_path / "scratch space"
    scratch.mkdir()
    ran = project.tenon("demo", env={"ANTHROPIC_API_KEY": None, "TMPDIR": str(scratch)})
    assert ran.returncode == 0
    for text in ("scripted", "before: FAILED", "unittest: exit code 0", "+++ b/durations.py", "after: OK"):
        assert text in ran.stdout
    assert ran.stdout.endswith("tenon demo --provider anthropic\n")
    assert [*project.home.iterdir(), *scratch.iterdir()] == []


def test_the_demo_fails_if_the_tests_still_do(project, service):
    service.script(done("All done."))
    ran = project.tenon("demo", "--provider", "anthropic")
    assert ran.returncode == 1
    assert "after: FAILED" in ran.stdout and "scripted" not in ran.stdout
    assert not list(project.home.rglob("*.jsonl"))
