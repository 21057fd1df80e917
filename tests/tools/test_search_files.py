import subprocess

import pytest

from reading import Project
from tenon.core.errors import ToolError
from tenon.tools.search_files import search_files
from tenon.workspace.search import matches


async def search(project, regex="peg", path=".", context=0, **more):
    return (await project.call(search_files, path=path, regex=regex, context=context, **more)).text


async def test_matches_come_in_order_with_their_context(tmp_path):
    project = Project(tmp_path, {"b/榫 1.txt": "a\r\n-peg\r\nb\r\nc\r\n", "a.txt": "-peg", "c": "-peg\n\0"})
    assert await search(project, "-peg$", context=1) == "a.txt\n1:-peg\n\nb/榫 1.txt\n1-a\n2:-peg\n3-b"
    assert await search(project, path="b/榫 1.txt") == await search(project, path="b") == "b/榫 1.txt\n2:-peg"


@pytest.mark.parametrize("repository", [True, False])
@pytest.mark.parametrize("unsaved", [True, False])
@pytest.mark.parametrize("pattern", ["", "*", "*.py", "**/*.{py,js}", "!*.md"])
async def test_ignored_and_secret_files_stay_out(tmp_path, repository, unsaved, pattern):
    names = [".ci/a.py", "made.py", "out/a.py", ".env", "safe/a.py"]
    rules = {".gitignore": "made.py\nout/\n", ".tenonignore": "safe/\n"}
    project = Project(tmp_path, dict.fromkeys(names, "peg\n") | rules)
    if repository:
        project.git("init")
        project.git("config", "user.name", "peg")
    for name in names if unsaved else ():
        project.type(name, "peg\n")
    assert await search(project, file_pattern=pattern) == ".ci/a.py\n1:peg"


@pytest.mark.parametrize("unsaved", [True, False])
async def test_a_tracked_file_is_searched_though_an_ignore_rule_matches_it(tmp_path, unsaved):
    project = Project(tmp_path, {"src/lib/a.py": "peg\n", ".env": "peg\n"})
    (tmp_path / "src/lib/link").symlink_to(tmp_path / ".env")
    project.git("init")
    project.git("add", ".")
    (tmp_path / "src/lib/made.py").write_text("peg\n")
    (tmp_path / ".gitignore").write_text("lib/\n.env\n")
    if unsaved:
        project.type("src/lib/a.py", "peg\n")
    assert await search(project) == await search(project, path="src") == "src/lib/a.py\n1:peg"
    assert "1 match in 1 file" in await search(project, files_only=True)


async def test_unsaved_text_takes_the_place_of_the_disks(tmp_path):
    project = Project(tmp_path, {"a.py": "peg old\n", "b.py": "peg\n"})
    for name, text in {"a.py": "\npeg new", "b.py": "", "new/c.py": "peg", "d.md": "peg"}.items():
        project.type(name, text)
    assert await search(project, file_pattern="*.py") == "a.py\n2:peg new\n\nnew/c.py\n1:peg"
    assert await search(project, path="d.md") == "d.md\n1:peg"


async def test_a_cut_search_keeps_the_first_files(tmp_path):
    project = Project(tmp_path, {f"{n:03}.txt": "peg\n" * 20 for n in range(300)})
    text = await search(project, budget=1000)
    names = [line for line in text.splitlines() if line.endswith(".txt")]
    assert names == [f"{n:03}.txt" for n in range(len(names))] and len(names) > 2
    assert "6,000 matches in 300 files" in text
    assert "more matches" in text


async def test_a_long_line_is_shown_around_its_match(tmp_path):
    text = await search(Project(tmp_path, {"a.js": "é" * 500_000 + "peg" + "y" * 500_000}))
    assert "épegy" in text and len(text) < 400


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
async def test_other_encodings_are_legible(tmp_path, encoding):
    line = "peg = 1  # 这是一个用来连接两块木头的零件，请不要随便修改它的大小"
    assert await search(Project(tmp_path, {"a.py": line.encode(encoding)})) == f"a.py\n1:{line}"


async def test_text_beyond_ascii_is_found_in_any_encoding(tmp_path, monkeypatch):
    line = "peg = 1  # 这是一个用来连接两块木头的零件，请不要随便修改它的大小"
    files = {f"{encoding}.py": f"\r\n{line}\r\n".encode(encoding) for encoding in ("gbk", "utf-16", "utf-8")}
    project = Project(tmp_path, files | {".env": files["gbk.py"], "a.bin": b"\0" + files["gbk.py"]})
    assert await search(project, "木头|peg") == "\n\n".join(f"{name}\n2:{line}" for name in files)
    assert await search(project, r"\p{Han}", path="gbk.py") == f"gbk.py\n2:{line}"
    assert "3 matches in 3 files" in await search(project, "木头", files_only=True)
    monkeypatch.setattr(matches, "MOST_DECODED", 0)
    assert "may be missing from 1 file" in await search(project, "木头")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [({"regex": "a["}, "unclosed"), ({"path": "gone"}, "does not exist"), ({"path": ".env"}, "secret")],
)
async def test_bad_input_is_explained(tmp_path, arguments, said):
    with pytest.raises(ToolError, match=said):
        await search(Project(tmp_path, {".env": "peg"}), **arguments)


@pytest.mark.parametrize("regex", ["peg", "^$", "^a$"])
@pytest.mark.parametrize("context", [0, 1, 3])
async def test_one_ripgrep_finds_in_all_buffers_what_it_would_in_their_files(
    tmp_path, monkeypatch, regex, context
):
    texts = ["a\nb\npeg", "c\nd\ne\nf\ng\npeg\n", "\n", "", "peg\r\na\r\n", "h\n\n", "a\npeg\n"]
    files = {f"{number}.txt": text for number, text in enumerate(texts)}
    project = Project(tmp_path, files)
    saved = await search(project, regex, context=context)
    for name, text in files.items():
        project.type(name, text)
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **kw: started.append(args) or popen(*args, **kw))
    assert await search(project, regex, context=context) == saved != "No matches."
    assert sum(args[0][0] != "git" for args in started) == 2


async def test_counts_by_file_cover_unsaved_text_and_no_secret(tmp_path):
    project = Project(tmp_path, {"a.py": "peg\n", "z/b.py": "peg\npeg\n", ".env": "peg\n"})
    project.type("a.py", "peg\n" * 3)
    assert await search(project, files_only=True) == "5 matches in 2 files:\na.py: 3\nz/b.py: 2"


async def test_a_match_may_span_lines_and_no_error_advises_a_flag(tmp_path):
    project = Project(tmp_path, {"a.py": "one\ntwo\n"})
    with pytest.raises(ToolError, match="set `multiline`") as refused:
        await project.call(search_files, regex=r"one\ntwo")
    assert "--" not in str(refused.value)
    assert "2:two" in (await project.call(search_files, regex=r"one\ntwo", multiline=True)).text
    with pytest.raises(ToolError, match=r"not supported$"):
        await project.call(search_files, regex=r"o(?=ne)")


async def test_brackets_in_a_pattern_are_a_name_or_a_set(tmp_path):
    project = Project(tmp_path, {"web/[region]/a.tsx": "peg\n", "x1.py": "peg\n"})
    assert "a.tsx" in await search(project, file_pattern="web/[region]/**")
    assert "x1.py" in await search(project, file_pattern="x[0-9].py")


@pytest.mark.parametrize("unsaved", [True, False])
async def test_each_group_of_matches_names_its_definition_once(tmp_path, unsaved):
    text = "class A:\r\n  def b(s):\r\n    peg\r\n    x\r\n    peg\r\n  y = peg\r\n"
    text += "peg\r\ndef peg():\r\n  peg\r\n"
    project = Project(tmp_path, {"榫 1.py": "def old():\n" + "  x\n" * 9 if unsaved else text})
    if unsaved:
        project.type("榫 1.py", text)
    assert await search(project) == (
        "榫 1.py\n[in A.b]\n3:    peg\n5:    peg\n[in A]\n6:  y = peg\n"
        "[top level]\n7:peg\n8:def peg():\n9:  peg"
    )
