"""A folder with an editor, on which the reading tools can be called."""

import subprocess

from tenon.core.editor import Buffer, Editor
from tenon.task.seen_files import SeenFiles
from tenon.text.secrets.redactor import Redactor
from tenon.tools.declaration import ToolContext
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files


class Project(Editor):
    def __init__(self, root, contents):
        self.root = root.resolve()
        known = {}
        self.seen = SeenFiles(known, known.__setitem__)
        self._buffers = {}
        for name, content in contents.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def type(self, name, text):
        self._buffers[self.root / name] = Buffer(self.root / name, text, 1, unsaved=True)

    def buffer(self, path):
        return self._buffers.get(path)

    def buffers(self):
        return list(self._buffers.values())

    def git(self, *arguments):
        subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True)

    async def call(self, tool, budget=100_000, **arguments):
        context = ToolContext(Files(self.root, self), Bounds(self.root), self.seen, Redactor(bytes), budget)
        result = await tool.run(tool.validate(arguments), context)
        assert len(result.text) <= budget
        self.seen.deliver()
        return result
