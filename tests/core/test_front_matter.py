import pytest

from tenon.text.front_matter import as_list, as_text, split_front_matter


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_loose_yaml_is_read_a_field_at_a_time(line_end):
    lines = [
        "\ufeff---",
        "description: Use when: it rains, #1 of all",
        "globs: *.ts, src/{a,b}/**",
        "argument-hint: [pr] [priority]",
        "alwaysApply: true  # a comment",
        "paths:",
        '  - "a b/*"',
        "  - c",
        "folded: >",
        "  one",
        "",
        "  two",
        "tools: Read, Bash(git diff:*)",
        "metadata:",
        "  name: inner",
        "---",
        "Body",
        "---",
    ]
    fields, body = split_front_matter(line_end.join(lines))
    assert body == "Body\n---" and "name" not in fields
    assert [as_text(fields[key]) for key in ("description", "argument-hint", "alwaysApply", "folded")] == [
        "Use when: it rains, #1 of all",
        "[pr] [priority]",
        "true",
        "one two",
    ]
    assert [as_list(fields[key]) for key in ("globs", "paths", "tools")] == [
        ["*.ts", "src/{a,b}/**"],
        ["a b/*", "c"],
        ["Read", "Bash(git diff:*)"],
    ]


def test_front_matter_without_an_end_is_broken_but_a_rule_line_is_none():
    with pytest.raises(ValueError, match="closing"):
        split_front_matter("---\nname: a\nBody")
    assert split_front_matter("---\nJust text") == ({}, "---\nJust text")
