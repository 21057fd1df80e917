"""The chat's own keys. The rest edit the line as in a shell."""

from typing import Protocol

from prompt_toolkit.filters import Condition, has_completions, is_searching
from prompt_toolkit.key_binding import ConditionalKeyBindings, KeyBindings, KeyBindingsBase, KeyPressEvent
from prompt_toolkit.keys import Keys

from tenon_cli.chat.input.line import InputLine

HELP = """\
Enter      Send; during a turn, queue
Alt-Enter  Add a line; so do Ctrl-J, and \\ before Enter
Esc        Interrupt the turn
Tab        Complete a /command or an @file
Shift-Tab  Switch between acting and planning
Ctrl-G     Write the message in your editor
Ctrl-S     Set the message aside, or bring it back
Up, Ctrl-R Find an earlier message
!COMMAND   Run it yourself, and attach its output to your next message
Ctrl-D     Leave"""


class KeyActions(Protocol):
    def enter(self) -> None: ...
    def interrupt(self) -> bool: ...
    def switch_mode(self) -> None: ...
    def edit_message(self) -> None: ...
    def leave(self) -> None: ...


def chat_keys(line: InputLine, actions: KeyActions) -> KeyBindingsBase:
    keys = KeyBindings()
    buffer = line.buffer

    @keys.add("enter")
    def enter(event: KeyPressEvent) -> None:
        menu = buffer.complete_state
        if menu and menu.current_completion and not buffer.text.startswith("/"):
            buffer.complete_state = None
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            actions.enter()

    @keys.add("escape", "enter")
    @keys.add("c-j")
    def add_line(event: KeyPressEvent) -> None:
        buffer.insert_text("\n")

    @keys.add("escape")
    def escape(event: KeyPressEvent) -> None:
        if buffer.complete_state:
            buffer.cancel_completion()
        else:
            actions.interrupt()

    @keys.add("c-c")
    def interrupt_or_clear(event: KeyPressEvent) -> None:
        if not actions.interrupt():
            line.take(remember=True)

    @keys.add("c-s")
    def stash(event: KeyPressEvent) -> None:
        if buffer.text:
            line.stash()
        else:
            line.restore_stash()

    keys.add("s-tab", filter=~has_completions)(lambda event: actions.switch_mode())
    keys.add("c-g")(lambda event: actions.edit_message())
    keys.add("c-d", filter=Condition(lambda: not buffer.text))(lambda event: actions.leave())
    keys.add("c-z")(lambda event: event.app.suspend_to_background())
    keys.add(Keys.BracketedPaste)(lambda event: line.paste(event.data))
    return ConditionalKeyBindings(keys, ~is_searching)
