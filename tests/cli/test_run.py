def test_a_huge_task_on_standard_input_is_refused(project):
    refused = project.tenon("run", "-", input="y\n" * 5_000_001)
    assert refused.returncode == 2 and "over 10 MB" in refused.stderr
