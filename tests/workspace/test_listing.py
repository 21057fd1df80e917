import os
import sys

import pytest

from reading import Project
from tenon.workspace.bounds import Bounds
from tenon.workspace.search.overview import project_overview


async def overview(project, budget=5000):
    text = await project_overview(project.root, Bounds(project.root), budget)
    assert len(text) <= budget
    return text.split("\n")


async def test_a_repository_lists_what_git_would_and_runs_no_hook(tmp_path):
    names = ["a/z.py", "kept.o", "junk.o", "gone.py", "new.py", "id_rsa"]
    project = Project(tmp_path, dict.fromkeys(names, "") | {".gitignore": "*.o\n"})
    project.git("init")
    project.git("add", "-f", "a", "kept.o", "gone.py", "id_rsa")
    project.git("config", "core.fsmonitor", "touch ran")
    (tmp_path / "gone.py").unlink()
    assert await overview(project) == [".gitignore", "kept.o", "new.py", "a/z.py"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no colon or star in a name.")
async def test_a_tracked_file_in_an_ignored_folder_and_a_link_are_listed(tmp_path):
    project = Project(tmp_path, {"out/lib/kept": "", "out/junk": "", ":odd*": "", ".gitignore": "out/\n"})
    (tmp_path / "link").symlink_to("out")
    project.git("init")
    project.git("add", "-f", "out/lib/kept")
    assert await overview(project) == [".gitignore", ":odd*", "link", "out/lib/kept"]


@pytest.mark.parametrize("repository", [True, False])
async def test_a_cut_list_has_folders_with_counts_and_no_crowd_of_files(tmp_path, repository):
    names = [*(f"a/b/{n:04}" for n in range(2100)), "y/one", "z/very/deep/file", "out/x", "top"]
    project = Project(tmp_path, dict.fromkeys(names, "") | {".gitignore": "out/\n"})
    if repository:
        project.git("init")
    lines = await overview(project, 500)
    folders = ["a/", "a/b/ (over 500 files)", "y/ (1 file)", "z/", "z/very/", "z/very/deep/ (1 file)"]
    assert lines[:-1] == [*folders, ".gitignore", "top", "y/one"]
    assert "cut short" in lines[-1]


async def test_many_secret_files_do_not_crowd_out_the_rest(tmp_path):
    names = [*(f"safe/{n}" for n in range(2100)), "d/" * 20 + "f"]
    project = Project(tmp_path, dict.fromkeys(names, "") | {".tenonignore": "safe/\n"})
    assert await overview(project) == [".tenonignore", names[-1]]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("repository", [True, False])
async def test_an_odd_name_stays_one_printable_line(tmp_path, repository):
    project = Project(tmp_path, dict.fromkeys(["a\nb", os.fsdecode(b"c\xff"), "榫 卯"], ""))
    if repository:
        project.git("init")
    assert await overview(project) == ["a\\nb", "c\\udcff", "榫 卯"]
