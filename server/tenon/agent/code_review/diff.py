"""Makes the diff that `/review` attaches. Git only names the files, so none of its diff programs runs."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path

from tenon.agent.code_review.target import ReviewTarget
from tenon.core.errors import ToolError, UsageError
from tenon.text.diffs import unified_diff
from tenon.text.display import count, one_line
from tenon.text.encoding import decode, is_binary
from tenon.text.line_ends import with_line_end
from tenon.tools.declaration import ToolContext
from tenon.workspace.git_status import GitReader
from tenon.workspace.programs import names_in
from tenon.workspace.search.git_queries import ignored

_MOST_FILES = 200
_LARGEST_FILE = 2_000_000  # bytes
_MOST_NAMED = 50  # of the files that are left out
_CUT = "\n[The rest of this file's diff is left out.]\n"


@dataclass
class ReviewDiff:
    text: str = ""
    withheld: list[str] = field(default_factory=list)  # the secret files
    incomplete: list[str] = field(default_factory=list)  # the files whose diff is cut, or left out
    new_texts: dict[Path, str] = field(default_factory=dict)  # to which the line numbers of findings refer


async def review_diff(git: GitReader, target: ReviewTarget, context: ToolContext, room: int) -> ReviewDiff:
    """Return the diff without secrets, in about `room` characters."""
    changed = await _changed_files(git, target, context)
    diff = ReviewDiff()
    parts: dict[str, str] = {}
    for name, old_name in list(changed.items())[:_MOST_FILES]:
        label = _label(git, name, context)
        paths = (git.top / name, git.top / old_name)
        if any(map(context.bounds.is_secret, paths)):
            diff.withheld.append(label)
            continue
        try:
            parts[label] = await _file_diff(git, target, name, old_name, context, diff.new_texts)
        except ToolError as error:
            parts[label] = f"{error.reason}\n"

    share = _share([len(part) for part in parts.values()], room)
    for label, part in parts.items():
        if len(part) > share:
            diff.incomplete.append(label)
            part = part[:share] + _CUT
        diff.text += part
    left_out = list(changed)[_MOST_FILES:]
    diff.incomplete += left_out
    if left_out:
        named = [name for name in left_out[:_MOST_NAMED] if not context.bounds.is_secret(git.top / name)]
        labels = ", ".join(_label(git, name, context) for name in named)
        diff.text += f"[Left out: {count(len(left_out), 'more file')}, among them {labels}.]\n"
    if diff.text and diff.withheld:
        diff.text += f"[Withheld: {count(len(diff.withheld), 'secret file')}.]\n"
    return diff


async def _changed_files(git: GitReader, target: ReviewTarget, context: ToolContext) -> dict[str, str]:
    """Return each changed file's name, with its name in the base. Both count from the repository's top."""
    changed: dict[str, str] = {}
    if target.base:
        question = ("diff-tree", "-r", "-z", "-M", "--name-status", target.base, target.tip or "HEAD")
        listing = await git.ask(*question, "--", ".")
        if listing is None:
            raise _unreadable()
        fields = names_in(listing)
        for code in fields:
            old_name = next(fields)
            name = next(fields) if code.startswith("R") else old_name
            changed[name] = old_name
    if target.tip:
        return changed

    entries = await git.status(every_untracked_file=True)
    if entries is None:
        raise _unreadable()
    unsaved = [buffer.path for buffer in context.files.stale_on_disk()]
    names = [path.relative_to(git.top).as_posix() for path in unsaved if path.is_relative_to(git.folder)]
    ignored_names = await ignored(git.top, names)
    for name in names:
        if name not in ignored_names:
            changed.setdefault(name, name)
    for entry in entries:
        changed[entry.name] = changed.pop(entry.old_name, entry.old_name)
    return changed


async def _file_diff(
    git: GitReader,
    target: ReviewTarget,
    name: str,
    old_name: str,
    context: ToolContext,
    new_texts: dict[Path, str],
) -> str:
    """Return one file's diff, and add its new text to `new_texts`."""
    label = _label(git, name, context)
    old = await _committed_text(git, target.base, old_name, label) if target.base else None
    if target.tip:
        new = await _committed_text(git, target.tip, name, label)
    else:
        new = await _present_text(git.top / name, label, context)
    new_texts[git.top / name] = new or ""

    def compare() -> str:
        # Whole texts are redacted, since a hunk may hold too little of a secret to recognise it.
        before, after = (text and context.redactor.hide(with_line_end(text)) for text in (old, new))
        return unified_diff(label, before, after)

    hunks = await asyncio.to_thread(compare)
    if name != old_name:
        return f"Moved {_label(git, old_name, context)} to {label}\n{hunks}"
    return hunks or f"{label} has the same lines. Its mode, encoding, line ends or staged text may differ.\n"


async def _committed_text(git: GitReader, commit: str, name: str, label: str) -> str | None:
    size = await git.text("cat-file", "-s", f"{commit}:{name}")
    if not size:
        return None
    if int(size) > _LARGEST_FILE:
        raise _too_large(label)
    data = await git.ask("cat-file", "blob", f"{commit}:{name}")
    if data is None or is_binary(data):
        raise ToolError(f"{label} has changed, and is not text.")
    text, _ = await asyncio.to_thread(decode, data)
    return text


async def _present_text(path: Path, label: str, context: ToolContext) -> str | None:
    # As in git, a link stands for its target's name. The target may be secret, or lie anywhere.
    if path.is_symlink():
        return os.readlink(path)
    if path.parent != Path(os.path.realpath(path.parent)):
        return None  # A link has taken the place of its folder.
    if path.is_dir():
        raise ToolError(f"{label} has changed, and is a folder or another repository.")
    if path.is_file() and path.stat().st_size > _LARGEST_FILE:
        raise _too_large(label)
    return (await context.files.read(path)).text


def _share(lengths: list[int], room: int) -> int:
    """Return the most characters for one file. Short diffs stay whole, and long ones share the rest."""
    for done, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - done)
        if length > share:
            return share
        room -= length
    return max(lengths, default=0)


def _label(git: GitReader, name: str, context: ToolContext) -> str:
    return one_line(context.files.label(git.top / name), 1000)


def _too_large(label: str) -> ToolError:
    return ToolError(f"{label} has changed, and is too large to compare.")


def _unreadable() -> UsageError:
    return UsageError("Git cannot read this repository, so there is no diff. `git status` says why.")
