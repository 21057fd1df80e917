"""Builds the pygls server. Handlers here only pass messages on."""

import functools
import logging
from typing import TYPE_CHECKING, Any

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    LanguageServerProtocol,
    lsp_method,
)

from tenon import __version__
from tenon.core.errors import TenonError
from tenon.ipc.hello import Hello
from tenon.lsp.connection import LspConnection
from tenon.lsp.plugin.editor import PluginEditor
from tenon.lsp.version_check import PROTOCOL_VERSION, version_warning

if TYPE_CHECKING:
    from tenon.agent.projects import GetProjects

COMMANDS = (
    "tenon.task",
    "tenon.input",
    "tenon.mode",
    "tenon.open",
    "tenon.send",
    "tenon.cancel",
    "tenon.stop",
    "tenon.undo",
    "tenon.redo",
    "tenon.rewind",
    "tenon.rename",
    "tenon.delete",
    "tenon.commit",
    "tenon.merge",
    "tenon.discard",
    "tenon.trust",
    "tenon.answer",
    "tenon.decide",
    "tenon.revise",
    "tenon.review",
    "tenon.comment",
    "tenon.closeReview",
    "tenon.fixFinding",
    "tenon.dismissFinding",
    "tenon.edit",
    "tenon.refineEdit",
    "tenon.acceptEdit",
    "tenon.rejectEdit",
)
QUERIES = (
    "tenon/attach",
    "tenon/tasks",
    "tenon/history",
    "tenon/changes",
    "tenon/complete",
    "tenon/status",
    "tenon/tryService",
    "tenon/proposal",
)

logger = logging.getLogger(__name__)


class _Protocol(LanguageServerProtocol):
    """Leaves documents to Tenon, so that pygls keeps no second copy."""

    _server: "LspServer"

    @lsp_method(types.INITIALIZE)
    def lsp_initialize(self, params: types.InitializeParams) -> Any:
        result = yield from super().lsp_initialize(params)
        self._server.connection = LspConnection(
            self._server, params, self._server.hello, self._server.get_projects
        )
        result.capabilities.experimental = {"tenon": {"version": PROTOCOL_VERSION}}
        return result

    @lsp_method(types.SHUTDOWN)
    def lsp_shutdown(self, *args: Any) -> Any:
        yield from super().lsp_shutdown(*args)
        # The editor answers nothing from now on, so its files must already count as closed.
        if self._server.connection:
            self._server.connection.leave()

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._server.connected.editor.opened(params.text_document)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        connection = self._server.connected
        connection.editor.changed(params)
        document = connection.editor.documents.get(params.text_document.uri)
        if connection.loaded and document:
            connection.loaded.suggester.buffer_changed(document)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._server.connected.editor.closed(params.text_document.uri)


class LspServer(LanguageServer):
    hello: Hello
    get_projects: "GetProjects"
    connection: LspConnection | None = None

    @property
    def connected(self) -> LspConnection:
        if self.connection is None:
            raise JsonRpcException("Send `initialize` first.", types.ErrorCodes.ServerNotInitialized.value)
        return self.connection

    def report_server_error(self, error: Exception, source: Any) -> None:
        """Log the error and no more, since pygls would show the user a traceback."""
        logger.error("A message failed: %s", getattr(error, "data", None) or error)


def make_server(hello: Hello, get_projects: "GetProjects") -> LspServer:
    server = LspServer("tenon", __version__, protocol_cls=_Protocol, converter_factory=_converter)
    server.hello = hello
    server.get_projects = get_projects
    _follow_the_editor(server)
    _offer_features(server)
    return server


def _follow_the_editor(server: LspServer) -> None:
    @server.feature(types.INITIALIZED)
    async def initialized(params: types.InitializedParams) -> None:
        client = server.connected.client
        warning = version_warning(client.capabilities.experimental)
        if warning:
            client.show(warning, types.MessageType.Warning)
        server.connected.configuration.changed()
        session = await server.connected.session()
        agent = await session.agent_for()
        agent.warm_up()
        if session.plain:  # A plugin asks for this with `tenon/attach`.
            await session.join_projects()

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def configuration_changed(params: types.DidChangeConfigurationParams) -> None:
        server.connected.configuration.changed(params.settings)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        server.connected.editor.saved(params.text_document.uri)

    everything = types.FileOperationRegistrationOptions(
        [types.FileOperationFilter(types.FileOperationPattern("**"), scheme="file")]
    )

    @server.feature(types.WORKSPACE_DID_CREATE_FILES, everything)
    def created(params: types.CreateFilesParams) -> None:
        server.connected.editor.files_changed(came=[file.uri for file in params.files])

    @server.feature(types.WORKSPACE_DID_RENAME_FILES, everything)
    def renamed(params: types.RenameFilesParams) -> None:
        came = [file.new_uri for file in params.files]
        went = [file.old_uri for file in params.files]
        server.connected.editor.files_changed(came=came, went=went)

    @server.feature(types.WORKSPACE_DID_DELETE_FILES, everything)
    def deleted(params: types.DeleteFilesParams) -> None:
        server.connected.editor.files_changed(went=[file.uri for file in params.files])

    @server.feature("tenon/editorState")
    def editor_state(params: Any) -> None:
        if isinstance(params, dict):
            server.connected.editor.report_state(params)

    @server.feature("tenon/viewing")
    async def viewing(params: Any) -> None:
        fields = params if isinstance(params, dict) else {}
        task_id = fields.get("taskId")
        left_running = fields.get("leftRunning") is True
        session = await server.connected.session()
        session.view(task_id if isinstance(task_id, str) else None, left_running=left_running)

    @server.feature("tenon/keys")
    def keys(params: Any) -> None:
        server.connected.editor.report_keys(params)
        session = server.connected.loaded
        if session:
            session.suggester.reconnect()

    @server.feature("tenon/diagnostics")
    def diagnostics(params: Any) -> None:
        editor = server.connected.editor
        if isinstance(editor, PluginEditor):
            editor.language_servers.report_diagnostics(params)

    @server.feature(types.WINDOW_WORK_DONE_PROGRESS_CANCEL)
    def progress_cancelled(params: types.WorkDoneProgressCancelParams) -> None:
        session = server.connected.loaded
        work_id = session.progress.work_of(params.token) if session else None
        if session and work_id in session.inline_edits.open:
            session.inline_edits.reject(work_id)
        elif session and work_id:
            session.cancel(work_id)


def _offer_features(server: LspServer) -> None:
    def offer(name: str) -> None:
        async def execute(*arguments: Any) -> Any:
            session = await server.connected.session()
            from tenon.lsp.handlers import commands, queries
            from tenon.lsp.plugin.wording import for_plugin

            try:
                return await commands.execute(
                    session, name, (commands.HANDLERS | queries.HANDLERS)[name], arguments
                )
            except TenonError as error:
                message = str(error)
                if session.client.draws_tasks:
                    message = for_plugin(message)
                else:  # Some editors show nothing of a failed command.
                    session.client.show(message, types.MessageType.Error)
                raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value) from None

        (server.command if name in COMMANDS else server.feature)(name)(execute)

    for name in (*COMMANDS, *QUERIES):
        offer(name)

    kinds = [types.CodeActionKind.Empty, types.CodeActionKind.QuickFix, types.CodeActionKind.RefactorRewrite]

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=kinds))
    async def code_action(params: types.CodeActionParams) -> list[types.CodeAction]:
        session = await server.connected.session()
        from tenon.lsp.handlers.actions import code_actions

        return await code_actions(session, params)

    @server.feature("tenon/nextEdit")
    async def next_edit(params: Any) -> dict[str, Any]:
        try:
            return await (await server.connected.session()).next_edits.answer(params)
        except TenonError as error:
            raise JsonRpcException(str(error), types.ErrorCodes.InvalidParams.value) from None

    @server.feature("tenon/dismissEdit")
    def dismiss_edit(params: Any) -> None:
        session = server.connected.loaded
        if session:
            session.next_edits.dismiss(params)

    @server.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, types.InlineCompletionOptions())
    async def inline_completion(params: types.InlineCompletionParams) -> types.InlineCompletionList:
        return await (await server.connected.session()).suggestions.inline(params)

    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["@"]))
    async def completion(params: types.CompletionParams) -> types.CompletionList:
        session = server.connected.loaded
        if session is None:  # Other servers' menus must not wait for an import.
            return types.CompletionList(is_incomplete=True, items=[])
        document = session.editor.documents.get(params.text_document.uri)
        if document and document.is_task:
            from tenon.lsp.handlers.completions import complete_mention

            return await complete_mention(await session.agent_for(document.uri), document, params.position)
        return await session.suggestions.items(params)


@functools.cache  # Making one, and its code for each type of message, is slow.
def _converter() -> Any:
    """Tenon's own messages stay dictionaries. pygls would make them named tuples, and rename keys."""
    converter = converters.get_converter()
    for kind in (JsonRPCRequestMessage, JsonRPCNotification):
        converter.register_structure_hook(kind, lambda message, cls: cls(**{"params": None, **message}))
    converter.register_structure_hook(
        JsonRPCResponseMessage, lambda message, cls: cls(**{"result": None, **message})
    )
    return converter
