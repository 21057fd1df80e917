"""An editor in memory, with the user's side of it: open, type, save."""

import time

from support.waiting import eventually
from tenon.core.editor import Buffer, Capabilities, Editor, EditorView
from tenon.core.language_servers import LanguageServers


class FakeLanguageServers(LanguageServers):
    available = True


class FakeEditor(Editor):
    """Like a plain LSP editor, it leaves every edit unsaved."""

    name = "Fake"
    capabilities = Capabilities(buffers=True)

    def __init__(self, root, language_servers=None):
        self.root = root
        self.language_servers = language_servers or LanguageServers()
        self.visible = []
        self.reloaded = []
        self.before_apply = None  # runs once, to type in the very last moment
        self._buffers = {}

    def open(self, name, text=None):
        path = self.root / name
        self._put(path, path.read_bytes().decode() if text is None else text, unsaved=False)
        self.visible = [path]

    def type(self, name, text):
        """Sets the buffer's whole text."""
        self._put(self.root / name, text, unsaved=True)

    def save(self, name):
        path = self.root / name
        path.write_bytes(self.text(name).encode())
        self._put(path, self.text(name), unsaved=False)

    def close(self, name):
        self.on_close([self._buffers.pop(self.root / name)])

    def text(self, name):
        return self._buffers[self.root / name].text

    def buffer(self, path):
        return self._buffers.get(path)

    def buffers(self):
        return list(self._buffers.values())

    def view(self):
        return EditorView(tuple(self.visible), tuple(self._buffers))

    async def wait_until(self, condition):
        await eventually(condition)

    async def apply(self, buffer, text):
        hook, self.before_apply = self.before_apply, None
        if hook:
            hook()
        if self._buffers[buffer.path].version != buffer.version:
            return False
        self._put(buffer.path, text, unsaved=True)
        return True

    async def reload(self, paths):
        self.reloaded += paths

    def _put(self, path, text, *, unsaved):
        old = self._buffers.get(path) or Buffer(path, "", 0, unsaved=False)
        saved_at = old.saved_at if unsaved else time.time()
        self._buffers[path] = Buffer(path, text, old.version + 1, unsaved, saved_at)
