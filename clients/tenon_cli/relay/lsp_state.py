"""What an LSP editor has told the server so far, kept as its outcome so that it does not grow."""

from pathlib import Path
from typing import Any

from tenon.lsp.quirks import quirks_of
from tenon.text.line_ends import same_lines
from tenon.text.lines import Lines
from tenon_cli.relay.dialect import Message

# Each of these notifications replaces the last of its kind.
_BEFORE_INITIALIZED = ("tenon/keys",)
_AFTER_INITIALIZED = ("workspace/didChangeConfiguration", "tenon/viewing")


class _Document:
    def __init__(self, item: dict[str, Any], *, cr_is_text: bool) -> None:
        self._language = item["languageId"]
        self.version = item["version"]
        self._cr_is_text = cr_is_text and "\n" in item["text"]
        self.lines = Lines(item["text"], cr_is_text=self._cr_is_text)
        self.is_unsaved = False  # in the sense of a plugin's `tenon/editorState`
        self.diagnostics: Message | None = None

    def change(self, change: dict[str, Any], encoding: str) -> None:
        self.is_unsaved = True
        span = change.get("range")
        if span is None:
            self.lines = Lines(change["text"], cr_is_text=self._cr_is_text)
            return
        start = self.lines.locate(span["start"]["line"], span["start"]["character"], encoding)
        end = self.lines.locate(span["end"]["line"], span["end"]["character"], encoding)
        (first, start_index), (last, end_index) = sorted((start, end))
        text = self.lines.line(first)[:start_index] + change["text"] + self.lines.line(last)[end_index:]
        self.lines.replace(first, last + 1, text)

    def as_item(self, uri: str) -> dict[str, Any]:
        return {"uri": uri, "languageId": self._language, "version": self.version, "text": self.lines.text()}


class EditorState:
    def __init__(self) -> None:
        self.encoding = "utf-16"  # of positions
        self.has_plugin = False
        self._initialize: Message | None = None
        self._cr_is_text = False
        self._documents: dict[str, _Document] = {}  # by URI, with the one that was touched last at the end
        self._view: dict[str, Any] | None = None
        self._latest: dict[str, Message] = {}  # by method

    def follow(self, message: Message) -> None:
        """Take a message of the editor's. A malformed one may raise any error of a failed look-up."""
        method = message.get("method")
        params: Any = message.get("params")
        if method == "initialize":
            self._begin(message)
        elif method in ("initialized", *_BEFORE_INITIALIZED, *_AFTER_INITIALIZED):
            self._latest[method] = message
        elif method == "workspace/didChangeWorkspaceFolders":
            self._change_folders(params["event"])
        elif method == "textDocument/didOpen":
            item = params["textDocument"]
            self._documents[item["uri"]] = _Document(item, cr_is_text=self._cr_is_text)
        elif method == "textDocument/didChange":
            self._change_document(params)
        elif method == "textDocument/didClose":
            del self._documents[params["textDocument"]["uri"]]
        elif method == "tenon/diagnostics":
            self._documents[params["uri"]].diagnostics = message
        elif method == "tenon/editorState" and isinstance(params, dict):
            self._view = params
            if isinstance(params.get("unsaved"), list):
                for uri, document in self._documents.items():
                    document.is_unsaved = uri in params["unsaved"]

    def replay(self) -> list[Message]:
        if self._initialize is None:
            return []
        messages = [self._initialize]
        for uri, document in self._documents.items():
            params = {"textDocument": document.as_item(uri)}
            messages.append({"method": "textDocument/didOpen", "params": params})
            if document.diagnostics:
                messages.append(document.diagnostics)
        if self.has_plugin or self._view is not None:
            unsaved = [uri for uri, document in self._documents.items() if document.is_unsaved]
            state = (self._view or {}) | {"unsaved": unsaved}
            messages.append({"method": "tenon/editorState", "params": state})
        # The editor joins its projects at `initialized`, and no task must find it half restored.
        for method in (*_BEFORE_INITIALIZED, "initialized", *_AFTER_INITIALIZED):
            if method in self._latest:
                messages.append(self._latest[method])
        return messages

    def holds_unsaved_text(self) -> bool:
        if self.has_plugin:
            return any(document.is_unsaved for document in self._documents.values())
        return any(_differs_from_disk(uri, document) for uri, document in self._documents.items())

    def _begin(self, initialize: Message) -> None:
        self._initialize = initialize
        match initialize["params"]:
            case {"clientInfo": {"name": str(name)}}:
                self._cr_is_text = quirks_of(name).cr_is_text
        match initialize["params"]:
            case {"capabilities": {"experimental": {"tenon": plugin}}}:
                self.has_plugin = plugin not in (None, False)

    def _change_folders(self, event: dict[str, Any]) -> None:
        if self._initialize:
            params = self._initialize["params"]
            folders = {folder["uri"]: folder for folder in params.get("workspaceFolders") or []}
            for folder in event["removed"]:
                folders.pop(folder["uri"], None)
            for folder in event["added"]:
                folders[folder["uri"]] = folder
            params["workspaceFolders"] = list(folders.values())

    def _change_document(self, params: dict[str, Any]) -> None:
        uri = params["textDocument"]["uri"]
        document = self._documents.pop(uri)
        self._documents[uri] = document
        document.version = params["textDocument"]["version"]
        for change in params["contentChanges"]:
            document.change(change, self.encoding)


def _differs_from_disk(uri: str, document: _Document) -> bool:
    from tenon.agent.editor_disk import text_on_disk
    from tenon.core.file_uris import file_name_of

    on_disk = text_on_disk(Path(file_name_of(uri))) if uri.startswith("file:") else ""
    return on_disk is None or not same_lines(document.lines.text(), on_disk)
