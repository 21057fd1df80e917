"""Gives the model the user's standing instructions."""

import asyncio
import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tenon.context.customizations.discovery import (
    NESTED_RULES,
    CustomizationFile,
    find,
    is_overridden,
    label,
    read,
)
from tenon.context.customizations.registry import skipped
from tenon.context.customizations.rule_files import DEEPEST_IMPORT, RuleScope, imports_of, scope_of
from tenon.core.errors import ToolError
from tenon.core.messages import Text
from tenon.models.tokens import fair_share, tokens_in
from tenon.policy.action import Action
from tenon.policy.decide import Refuse
from tenon.policy.gate import PermissionGate
from tenon.task.context_window import ContextWindow
from tenon.task.records import SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds

_DIGEST_PREFIX = "rules:"
_SHARE = 0.2  # of the window
_PREFACE = "The user's standing instructions. Those in a subfolder hold for that folder."

_RuleTexts = dict[Path, str]  # by file


class RuleInjector:
    """Sends each rule to the model once for a context, and again if it changes between turns."""

    def __init__(self, task: Task, bounds: Bounds, gate: PermissionGate, window: ContextWindow) -> None:
        self._window = window
        self._task = task
        # A worktree is under the project's rules, also those that git ignores.
        self._bounds = bounds.original
        self._in_original = bounds.in_original
        self._gate = gate
        self._root = task.workspace.project_root
        self._rules_added = task.owner.rules_added
        self._checked_paths = 0  # how many of the paths that the task touched have been looked at
        # These rules wait until the task touches a file that their globs match.
        self._waiting: list[tuple[CustomizationFile, RuleScope]] = []

    async def news(self, *, from_the_top: bool) -> SentToModel | None:
        """Return the rules that the model lacks. With `from_the_top`, all rule files are read again."""
        if self._rules_added != self._task.owner.rules_added:
            self._rules_added = self._task.owner.rules_added
            from_the_top = True
        texts: _RuleTexts = {}
        if from_the_top:
            await self._collect_top_level(texts)
        touched = self._newly_touched()
        if from_the_top:
            nested = await asyncio.to_thread(self._nested_rules, touched)
        else:
            nested = self._nested_rules(touched)
        for file in map(self._with_unsaved_text, nested):
            await self._collect(file, file.body, texts)
        for file, scope in list(self._waiting):
            base = file.base or self._root
            names = (path.relative_to(base).as_posix() for path in touched if path.is_relative_to(base))
            if any(map(scope.matches, names)):
                self._waiting.remove((file, scope))
                await self._collect(file, file.body, texts)
        return self._message(texts)

    async def _collect_top_level(self, texts: _RuleTexts) -> None:
        self._checked_paths = 0
        self._waiting = []
        files = await asyncio.to_thread(find, "rule", self._bounds)
        # The nearest rules come last, so that they have the last word.
        for file in map(self._with_unsaved_text, sorted(files, key=_folder_depth)):
            scope = scope_of(file)
            if scope.globs:
                self._waiting.append((file, scope))
            await self._collect(file, scope.opening, texts)

    def _newly_touched(self) -> list[Path]:
        """Return the paths that the task has touched since the last call, newest first."""
        touched = self._task.state.conversation.touched
        new_count = len(touched) - self._checked_paths
        self._checked_paths = len(touched)
        return [self._in_original(path) for path in islice(reversed(touched), new_count)]

    async def _collect(self, file: CustomizationFile, text: str, texts: _RuleTexts, depth: int = 0) -> None:
        """Add a rule's text, and the files that it imports."""
        if file.problem:
            self._task.owner.warn_once(skipped(file, self._root))
            return
        if not text:
            return
        texts[file.path] = text
        if "@" not in text:
            return
        for path in await asyncio.to_thread(imports_of, file, text):
            if path not in texts:
                imported = await self._read_import(path, file, depth)
                await self._collect(replace(imported, base=file.base), imported.body, texts, depth + 1)

    async def _read_import(self, path: Path, importer: CustomizationFile, depth: int) -> CustomizationFile:
        file = CustomizationFile(path, path.name, None)
        if depth == DEEPEST_IMPORT:
            return replace(file, problem=f"imports go only {DEEPEST_IMPORT} files deep")
        refusal = await self._import_refusal(path, importer)
        if refusal:
            return replace(file, problem=refusal)
        return self._with_unsaved_text(await asyncio.to_thread(read, file, self._bounds))

    async def _import_refusal(self, path: Path, importer: CustomizationFile) -> str:
        """Return why the import is refused, or nothing. The user is asked once a task, not at every turn."""
        refusals = self._task.owner.import_refusals
        paths = (path, Path(os.path.realpath(path)))
        key = (importer.path, paths)
        if key not in refusals:
            title = f"Import {label(path, self._root)} into {label(importer.path, self._root)}"
            action = Action(
                "read", one_line(title, 2000), paths, origin="import" if importer.base else "own import"
            )
            try:
                await self._gate.permit(action, "")
                refusals[key] = ""
            except ToolError:
                # Only a secret file is refused without a question.
                is_secret = isinstance(await self._gate.verdict(action), Refuse)
                refusals[key] = "it is a secret file" if is_secret else "it was not allowed"
        return refusals[key]

    def _with_unsaved_text(self, file: CustomizationFile) -> CustomizationFile:
        buffer = self._task.workspace.editor.buffer(Path(os.path.realpath(file.path)))
        return file.with_text(buffer.text) if buffer and buffer.unsaved and not file.problem else file

    def _nested_rules(self, touched: list[Path]) -> list[CustomizationFile]:
        """Return the rule files in the folders on the way to these paths."""
        folders: set[tuple[str, ...]] = set()
        for path in touched:
            if path.is_relative_to(self._root):
                parts = path.relative_to(self._root).parts
                folders.update(parts[:depth] for depth in range(1, len(parts) + 1))
        files = []
        for parts in sorted(folders):
            for name in NESTED_RULES:
                # A task may have touched thousands of paths, and strings are far quicker than `Path`.
                candidate = os.path.join(self._root, *parts, name)
                if os.path.isfile(candidate) and not is_overridden(Path(candidate)):
                    files.append(read(CustomizationFile(Path(candidate), name, self._root), self._bounds))
        return files

    def _message(self, texts: _RuleTexts) -> SentToModel | None:
        sections = self._task.state.context.sections
        sent_digests = {digest for key, digest in sections.items() if key.startswith(_DIGEST_PREFIX)}
        new_texts: dict[str, str] = {}
        digests: dict[str, str] = {}
        for path, text in texts.items():
            digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
            if digest not in sent_digests:
                sent_digests.add(digest)
                name = one_line(label(path, self._root))
                new_texts[name] = text
                digests[_DIGEST_PREFIX + name] = digest
        if not new_texts:
            return None
        longest = longest_rule(new_texts.values(), self._window.tokens)
        parts = [f"# From {name}\n{self._fitted(name, text, longest)}" for name, text in new_texts.items()]
        body = "\n\n".join([_PREFACE, *parts])
        return SentToModel((Text(f"<rules>\n{body}\n</rules>"),), sections=digests)

    def _fitted(self, name: str, text: str, longest: int) -> str:
        size = tokens_in(text)
        if size <= longest:
            return text
        self._task.owner.warn_once(
            f"The rules are too long for this model: {name} was cut from {size:,} tokens to {longest:,}."
        )
        kept = self._task.redactor.hide(text)[: len(text) * longest // size]
        return f"{kept}\n[Cut here. Read the file for the rest.]"


def longest_rule(texts: Iterable[str], window: int) -> int:
    """Return how many tokens a rule may have beside the others that are sent with it."""
    return fair_share(map(tokens_in, texts), int(window * _SHARE))


def _folder_depth(file: CustomizationFile) -> int:
    return len(file.base.parts) if file.base else 0
