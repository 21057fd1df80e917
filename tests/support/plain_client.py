"""An editor with no plugin, on pytest-lsp's client."""

import inspect

import pytest_lsp
from lsprotocol import types

from support.text_editor import apply_edits, splice
from support.waiting import eventually


class PlainClient:
    def __init__(self, lsp, project):
        self.lsp = lsp
        self.project = project
        self.texts, self.versions = {}, {}  # by URI
        self.dialogs = []
        self.pick = lambda dialog: "Approve"  # None dismisses; may be async
        # lsprotocol takes any action that has a command for a bare Command.
        converter = lsp.protocol._converter
        converter.register_structure_hook(
            types.Command | types.CodeAction, lambda value, _: converter.structure(value, types.CodeAction)
        )
        lsp.feature(types.WORKSPACE_APPLY_EDIT)(lambda params: self._apply(params.edit))

        @lsp.feature(types.WINDOW_SHOW_MESSAGE_REQUEST)
        async def ask(params):
            self.dialogs.append(params)
            title = self.pick(params)
            title = await title if inspect.isawaitable(title) else title
            return next((action for action in params.actions if action.title == title), None)

    async def start(self, folders=None, **settings):
        folders = [self.project.root] if folders is None else folders
        return await self.lsp.initialize_session(
            types.InitializeParams(
                capabilities=pytest_lsp.client_capabilities("visual-studio-code"),
                client_info=types.ClientInfo(name="Plain"),
                workspace_folders=[types.WorkspaceFolder(uri=one.as_uri(), name=one.name) for one in folders],
                initialization_options=settings,
            )
        )

    def uri(self, name):
        return name if ":" in name else self.project.uri(name)

    def text(self, name):
        return self.texts[self.uri(name)]

    def open(self, name, text=None, language="python"):
        uri = self.uri(name)
        self.texts[uri], self.versions[uri] = self.project.read(name) if text is None else text, 1
        item = types.TextDocumentItem(uri=uri, language_id=language, version=1, text=self.texts[uri])
        self.lsp.text_document_did_open(types.DidOpenTextDocumentParams(text_document=item))

    def type(self, name, old, new):
        start = self.text(name).rindex(old)
        text, change = splice(self.text(name), start, start + len(old), new)
        self._changed(self.uri(name), text, [change])

    def save(self, name):
        self.project.write(name, self.text(name))
        self.lsp.text_document_did_save(types.DidSaveTextDocumentParams(text_document=self.identifier(name)))

    def identifier(self, name):
        return types.TextDocumentIdentifier(uri=self.uri(name))

    async def command(self, name, **argument):
        params = types.ExecuteCommandParams(command=name, arguments=[argument])
        return await self.lsp.workspace_execute_command_async(params)

    async def begin(self, prompt="Do it.", **argument):
        return (await self.command("tenon.task", prompt=prompt, **argument))["taskId"]

    async def task(self, prompt="Do it.", **argument):
        ended = len(self.endings)
        task_id = await self.begin(prompt, **argument)
        await self.until_ended(ended + 1)
        return task_id

    async def until_ended(self, turns=1):
        await eventually(lambda: len(self.endings) >= turns, "the turn's end", timeout=60)

    async def actions(self, name, span=None, diagnostics=()):
        start = types.Position(line=0, character=0)
        params = types.CodeActionParams(
            text_document=self.identifier(name),
            range=span or types.Range(start=start, end=start),
            context=types.CodeActionContext(diagnostics=list(diagnostics)),
        )
        return {action.title: action for action in await self.lsp.text_document_code_action_async(params)}

    async def choose(self, action):
        return await self.command(action.command.command, **action.command.arguments[0])

    @property
    def endings(self):
        return [
            one.message
            for reports in self.lsp.progress_reports.values()
            for one in reports
            if one.kind == "end"
        ]

    @property
    def shown(self):
        return "\n".join(message.message for message in self.lsp.messages)

    def _apply(self, edit):
        (change,) = edit.document_changes
        uri = change.text_document.uri
        if change.text_document.version != self.versions[uri]:
            return types.ApplyWorkspaceEditResult(applied=False)
        self._changed(uri, *apply_edits(self.texts[uri], change.edits))
        return types.ApplyWorkspaceEditResult(applied=True)

    def _changed(self, uri, text, changes):
        self.texts[uri], self.versions[uri] = text, self.versions[uri] + 1
        document = types.VersionedTextDocumentIdentifier(uri=uri, version=self.versions[uri])
        self.lsp.text_document_did_change(
            types.DidChangeTextDocumentParams(text_document=document, content_changes=changes)
        )
