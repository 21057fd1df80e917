import pytest

from tenon.core.errors import ToolError
from tenon.text.omission_detection import reject_omissions

OLD = "start();\nload();\ncheck();\nsave();\n"


@pytest.mark.parametrize(
    "line",
    [
        "// ... existing code ...",
        "# rest of the file unchanged",
        "# Rest of the function remains the same",
        "/* … other methods … */",
        "{/* ...rest of component */}",
        "<!-- remaining sections stay as before -->",
        "-- (previous code here)",
        "; ... rest unchanged",
        "% details omitted for brevity",
        "... rest unchanged",
        "[rest of the document unchanged]",
        "function f() { /* unchanged */ }",
        "// keep existing implementation",
        "// ...",
        "...",
        "# 其余代码保持不变",
        "// ……此处省略……",
    ],
)
def test_a_placeholder_is_refused_where_it_drops_code(line):
    with pytest.raises(ToolError, match="placeholder"):
        reject_omissions(OLD, f"start();\n{line}\n")
    reject_omissions("", line)
    reject_omissions(OLD, OLD + line)
    reject_omissions(OLD + line, line)


@pytest.mark.parametrize(
    "line",
    [
        "# Returns the list unchanged.",
        "// The rest of the buffer is padding.",
        "// Wait for the other threads",
        "# Loading...",
        "print('# ... rest unchanged')",
        "const { a, ...rest } = props;",
        "...rest,",
        "...(other ? a : b),",
        "x = 1  # unchanged",
        "# 删除其他用户的文件",
        "def f():\n    ...",
    ],
)
def test_honest_text_passes(line):
    reject_omissions(OLD, f"start();\n{line}\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "1 | a = 1\n2 |\n3 | b = 2\n"),
        (OLD, "begin();\n 2 | load();\nend();\n"),
        ("x = 10", "7 | x = 11"),
    ],
)
def test_a_gutter_is_refused(old, new):
    with pytest.raises(ToolError, match="line number"):
        reject_omissions(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "n | name\n--|--\n1 | ash\n2 | elm\n"),
        ("1 | ash", "1 | ash\n2 | elm\n3 | oak"),
        ("    1 => small(),", "    1 | 2 => small(),"),
        ("", "```\nerror: unused\n3 |     let a;\n4 |     let b;\n```\n"),
    ],
)
def test_tables_and_patterns_are_no_gutter(old, new):
    reject_omissions(old, new)
