"""What the folder should hold, worked out without any of Tenon's code.

The tasks edit numbered slots. Each edit leaves its own number in its slot, so no later one can hide its loss.
"""

from dataclasses import dataclass, replace

TYPED = "typed.txt"  # until it is moved
BESIDE = "beside.txt"  # open, and never typed in
LOG = "log.txt"  # open, and written by commands
SHARED = "shared.txt"  # closed, and edited by both Tenons
RIVAL_LOG = "rival.txt"  # written by the second Tenon's commands

SLOTS = 12  # in each half of a file
ABOVE, BELOW = "== typing starts ==\n", "\n== typing ends ==\n"
TYPING_LINE = 2 * SLOTS + 2  # from 1


@dataclass(frozen=True)
class Slot:
    name: str
    edits: tuple[int, ...] = ()
    notes: int = 0

    @property
    def text(self) -> str:
        head = " ".join([f"slot {self.name}:", *map(str, self.edits), "."])
        return "\n".join([head, *(f"note {number} of {self.name}" for number in range(self.notes))])

    def edited(self, number: int, notes: int) -> "Slot":
        return replace(self, edits=(*self.edits, number), notes=notes)


Slots = tuple[Slot, ...]


def new_slots(prefix: str, count: int = SLOTS) -> Slots:
    return tuple(Slot(f"{prefix}{number}") for number in range(count))


def text_of(slots: Slots) -> str:
    return "".join(f"{slot.text}\nend of {slot.name}\n" for slot in slots)


@dataclass(frozen=True)
class Work:
    """All that one Tenon has made of the folder. An undo goes back to an earlier one."""

    shared: Slots
    log: str = "log\n"
    name: str = TYPED
    typed: Slots = ()
    beside: Slots = ()


@dataclass(frozen=True)
class Folder:
    own: Work
    rival: Work

    def files(self, typing: str) -> dict[str, str]:
        own, rival = self.own, self.rival
        return {
            own.name: text_of(own.typed[:SLOTS]) + ABOVE + typing + BELOW + text_of(own.typed[SLOTS:]),
            BESIDE: text_of(own.beside),
            LOG: own.log,
            SHARED: text_of(own.shared) + text_of(rival.shared),
            RIVAL_LOG: rival.log,
        }


START = Folder(
    Work(new_slots("s"), typed=new_slots("t", 2 * SLOTS), beside=new_slots("b")), Work(new_slots("r"))
)
