import pytest

from reading import Project
from tenon.tools.list_files import list_files


@pytest.mark.parametrize("repository", [True, False])
@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({"path": "."}, "src/ .gitignore a.py"),
        ({"path": "src", "recursive": "true"}, "src/b.md src/deep/c.py"),
        ({"path": ".", "pattern": "*.py"}, "a.py src/deep/c.py"),
        ({"path": ".", "pattern": "deep"}, "src/deep/c.py"),
        ({"path": "src", "pattern": "src/*.md"}, "src/b.md"),
        ({"path": "out"}, "out/lib/ out/d.py"),
    ],
)
async def test_lists(tmp_path, repository, arguments, names):
    files = ["a.py", "src/b.md", "src/deep/c.py", "out/d.py", "out/lib/e.py", ".env"]
    project = Project(tmp_path, dict.fromkeys(files, "") | {".gitignore": "out/\n"})
    if repository:
        project.git("init")
    assert (await project.call(list_files, **arguments)).text.split() == names.split()


async def test_a_new_unsaved_file_is_listed(tmp_path):
    project = Project(tmp_path, {})
    project.type("new.py", "x")
    assert (await project.call(list_files, path=".")).text == "new.py (not saved yet)"
