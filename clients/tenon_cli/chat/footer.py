"""The rows at the bottom that are redrawn. All else is printed above them, into the terminal's scrollback."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator

from prompt_toolkit.application import Application, in_terminal
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindingsBase
from prompt_toolkit.layout import AnyContainer, Dimension, HSplit, Layout, VerticalAlign, Window
from prompt_toolkit.layout.controls import BufferControl, FormattedTextControl
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.layout.processors import HighlightIncrementalSearchProcessor, TabsProcessor
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar
from rich.text import Text

from tenon_cli.chat.input.external_editor import edit_externally
from tenon_cli.chat.input.line import InputLine
from tenon_cli.views.chat import ChatView

_MENU_ROWS = 6
_PUSH_TITLE = "\x1b[22;0t"
_POP_TITLE = "\x1b[23;0t"
# The terminal's own colours suit its background, light or dark.
_PLAIN = "fg:default bg:default noreverse"
_SELECTED = "fg:default bg:default reverse"
_STYLE = {
    "label": "ansicyan bold",
    "paste": "ansicyan",
    "completion-menu": _PLAIN,
    "completion-menu.completion.current": _SELECTED,
    "completion-menu.meta.completion": _PLAIN,
    "completion-menu.meta.completion.current": _SELECTED,
    "scrollbar.background": _PLAIN,
    "scrollbar.button": _SELECTED,
}


class Footer:
    def __init__(self, view: ChatView, line: InputLine, keys: KeyBindingsBase) -> None:
        self._view = view
        self._line = line
        self._above = ANSI("")
        self._status = ANSI("")
        self._label = "> "
        self._title = ""
        self.is_in_editor = False  # The user's own editor, or `tenon setup`, has the terminal.
        output = create_output()
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # Nothing here needs it, and a late reply would reach the shell.
        self._app: Application[None] = Application(
            self._layout(), Style.from_dict(_STYLE), key_bindings=keys, erase_when_done=True, output=output
        )
        # Esc alone is told from Alt with a key by the pause after it.
        self._app.ttimeoutlen = 0.1
        self._app.timeoutlen = 0.1
        self._app.key_processor.before_key_press += lambda _: line.touch()

    @property
    def is_searching(self) -> bool:
        return self._app.layout.is_searching

    async def run(self, on_start: Callable[[], None]) -> None:
        """Show the footer until `close`, or until the terminal is gone."""
        with self._own_title(), contextlib.suppress(EOFError, OSError):
            await self._app.run_async(on_start, set_exception_handler=False, handle_sigint=False)

    def close(self) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit()

    def draw(self, above: list[Text], label: str, status: Text, title: str) -> None:
        app = self._app
        output = self._app.output
        if self.is_in_editor or app.is_done:
            return
        # A row that has left the screen cannot be redrawn.
        used = 2 + min(self._line.buffer.document.line_count, self._input_rows())
        if self._line.buffer.complete_state:
            used += _MENU_ROWS
        room = max(output.get_size().rows - used, 1)
        self._above = ANSI(self._view.as_ansi(above[-room:]))
        self._status = ANSI(self._view.as_ansi([status]))
        self._label = label
        if title != self._title:
            self._title = title
            output.set_title(title)
        if self._view.has_rows:
            # Erasing would turn bracketed paste off for a moment, and a paste's lines would then be sent.
            app.renderer._bracketed_paste_enabled = False
            app.renderer.erase()
            self._view.print_rows()
            app.renderer.render(app, app.layout)
        app.invalidate()

    def ring(self) -> None:
        with contextlib.suppress(OSError):  # The terminal was closed.
            self._app.output.bell()

    async def edit(self, text: str, name: str) -> str:
        async with self.lend_terminal():
            return await edit_externally(text, name)

    @contextlib.asynccontextmanager
    async def lend_terminal(self) -> AsyncIterator[None]:
        """Leave the screen and the keys to another program."""
        self.is_in_editor = True
        try:
            async with in_terminal():
                yield
        finally:
            self.is_in_editor = False
            self._title = ""
            self._line.touch()

    @contextlib.contextmanager
    def _own_title(self) -> Iterator[None]:
        output = self._app.output
        has_title_stack = isinstance(output, Vt100_Output)
        if has_title_stack:
            output.write_raw(_PUSH_TITLE)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                output.clear_title()
                if has_title_stack:
                    output.write_raw(_POP_TITLE)
                output.flush()

    def _input_rows(self) -> int:
        return max(self._app.output.get_size().rows // 3, 1)

    def _prefix(self, line_number: int, wrap_count: int) -> StyleAndTextTuples:
        return [("", "  ") if line_number or wrap_count else ("class:label", self._label)]

    def _layout(self) -> Layout:
        search = SearchToolbar(ignore_case=True)
        control = BufferControl(
            self._line.buffer,
            [HighlightIncrementalSearchProcessor(), self._line.pastes, TabsProcessor(char1=" ", char2=" ")],
            search_buffer_control=search.control,
            preview_search=True,
        )
        entry = Window(
            control,
            height=lambda: Dimension(min=1, max=self._input_rows()),
            wrap_lines=True,
            dont_extend_height=True,
            get_line_prefix=self._prefix,
        )
        rows: list[AnyContainer] = [
            Window(FormattedTextControl(lambda: self._above), dont_extend_height=True),
            entry,
            search,
            CompletionsMenu(max_height=_MENU_ROWS),
            Window(FormattedTextControl(lambda: self._status), height=1),
        ]
        return Layout(HSplit(rows, align=VerticalAlign.TOP), entry)
