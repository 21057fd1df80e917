"""Works out which two states of the repository `/review` compares."""

import re
from dataclasses import dataclass

from tenon.core.errors import UsageError
from tenon.text.display import one_line
from tenon.workspace.git_status import GitReader

_USUAL_DEFAULTS = ("main", "master", "trunk", "origin/main", "origin/master")


@dataclass(frozen=True)
class ReviewTarget:
    title: str  # such as "the uncommitted changes"
    base: str  # a commit's id; empty before the first commit
    tip: str = ""  # a commit's id; empty for the files as they are now


async def uncommitted(git: GitReader) -> ReviewTarget:
    return ReviewTarget("the uncommitted changes", await _commit(git, "HEAD"))


async def current_branch(git: GitReader) -> ReviewTarget | None:
    """Return what the current branch adds to the default one, if there is such a branch."""
    default = await _default_branch(git)
    base = await git.text("merge-base", default, "HEAD") if default else ""
    return ReviewTarget(f"what this branch adds to {default}", base) if base else None


async def named_branch(git: GitReader, name: str) -> ReviewTarget:
    """Return what the branch adds to the default one. If this work builds on it, return what that adds."""
    shown = one_line(name, 100)
    commit = await _commit(git, name)
    if not commit:
        raise UsageError(
            f"There is no branch `{shown}` here. `git branch --all` lists them, and /review alone "
            "reviews the uncommitted changes."
        )
    current = await git.text("branch", "--show-current")
    default = await _default_branch(git)
    default_name = default.removeprefix("origin/")
    is_default = name.removeprefix("origin/") == default_name
    if name == current and not is_default:
        return await current_branch(git) or await uncommitted(git)

    shared = await git.text("merge-base", commit, "HEAD")
    is_merged_branch = current == default_name and await git.text("branch", "--list", "--", name)
    if is_default or (shared == commit and not is_merged_branch):
        target = ReviewTarget(f"what this branch adds to {shown}", shared or "")
    else:
        base = await git.text("merge-base", default, commit) if default else shared
        target = ReviewTarget(f"what {shown} adds to {default or 'this branch'}", base or "", commit)
    if not target.base:
        raise UsageError(f"`{shown}` has no commit in common with the other branch. Name another one.")
    return target


async def _default_branch(git: GitReader) -> str:
    remote = await git.text("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD") or ""
    for name in (remote.removeprefix("origin/"), remote, *_USUAL_DEFAULTS):
        if await _commit(git, name):
            return name
    return ""


async def _commit(git: GitReader, name: str) -> str:
    """Return the id of the commit that the name stands for, or nothing. No name is taken for an option."""
    if not name or name.startswith("-") or not name.isprintable():
        return ""
    found = await git.text("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}") or ""
    return found if re.fullmatch("[0-9a-f]+", found) else ""
