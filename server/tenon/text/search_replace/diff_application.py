"""Places all blocks of a diff, or refuses the whole diff."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tenon.core.errors import ToolError
from tenon.text.display import count
from tenon.text.omission_detection import reject_omissions
from tenon.text.search_replace import error_messages
from tenon.text.search_replace.blocks import SearchReplaceBlock, parse_blocks
from tenon.text.search_replace.document import IndexedDocument, Splice
from tenon.text.search_replace.literal_replacement import replace_everywhere
from tenon.text.search_replace.matcher import BestMatches, BlockMatch, locate
from tenon.text.search_replace.minimal_edits import AmbiguousReplacementError, splices_for

_MOST_EXPLAINED = 3

# The explanation of each failed block, by its number. Explaining is slow, so it waits for the refusal.
_Failures = dict[int, Callable[[], str]]


@dataclass(frozen=True)
class ReplaceResult:
    text: str
    count: int  # Places replaced. A block whose halves are the same replaces none.


@dataclass(frozen=True)
class _Placed:
    block: SearchReplaceBlock
    match: BlockMatch
    splices: list[Splice]


def apply_diff(text: str, diff: str, *, everywhere: bool = False) -> ReplaceResult:
    """Apply every block, or raise `ToolError`. `text` has no BOM, and is empty for a new file.

    The text keeps its real line ends.
    """
    document = IndexedDocument.of(text)
    blocks = list(dict.fromkeys(parse_blocks(diff, document)))
    if everywhere and text:
        return _apply_everywhere(text, document, blocks)
    located = {block.number: locate(document, block.search) for block in blocks}
    placed, failures = _place_together(document, blocks, located)
    result = _apply_in_turn(document, blocks, located, failures) if failures else _merge(document, placed)
    for block in blocks:
        _reject_omissions(block)
    return result


def _place_together(
    document: IndexedDocument, blocks: Sequence[SearchReplaceBlock], located: dict[int, BestMatches]
) -> tuple[list[_Placed], _Failures]:
    """Place every block in the file as it is, so that their order does not matter."""
    placed: list[_Placed] = []
    failures: _Failures = {}
    by_line: defaultdict[int, list[_Placed]] = defaultdict(list)
    for block in blocks:
        outcome = _place(document, block, located[block.number].matches)
        if not isinstance(outcome, _Placed):
            failures[block.number] = outcome
            continue
        match = outcome.match
        lines = range(match.start, max(match.stop, match.start + 1))
        sharing = {other.block.number: other for line in lines for other in by_line[line]}
        colliding = (other for _, other in sorted(sharing.items()) if _collide(other, outcome))
        rival = next(colliding, None)
        if rival:
            failures[block.number] = partial(
                error_messages.explain_overlap, document, block, match, rival.block
            )
        else:
            placed.append(outcome)
            for line in lines:
                by_line[line].append(outcome)
    return placed, failures


def _place(
    document: IndexedDocument, block: SearchReplaceBlock, matches: Sequence[BlockMatch]
) -> _Placed | Callable[[], str]:
    if not matches:
        return partial(error_messages.explain_missing, document, block)
    if len(matches) > 1:
        return partial(error_messages.explain_ambiguous, document, block, matches)
    try:
        return _Placed(block, matches[0], splices_for(document, block, matches[0]))
    except AmbiguousReplacementError as error:
        return partial(error_messages.explain_unclear, document, block, matches[0], str(error))


def _collide(first: _Placed, second: _Placed) -> bool:
    """Tell whether the changes of two blocks touch. Sharing lines of context is no collision."""
    return any(a.start <= b.stop and b.start <= a.stop for a in first.splices for b in second.splices)


def _merge(document: IndexedDocument, placed: list[_Placed]) -> ReplaceResult:
    # The stable sort keeps two insertions at one place in the order of their matches.
    by_position = sorted(placed, key=lambda placement: placement.match.start)
    splices = [splice for placement in by_position for splice in placement.splices]
    splices.sort(key=lambda splice: (splice.start, splice.stop))
    changed_places = sum(1 for placement in placed if placement.splices)
    document.drop_index()
    return ReplaceResult(document.spliced(splices).text(), changed_places)


def _apply_in_turn(
    document: IndexedDocument,
    blocks: Sequence[SearchReplaceBlock],
    located: dict[int, BestMatches],
    failures: _Failures,
) -> ReplaceResult:
    """Apply the blocks one after another, for a diff in which a block builds on an earlier one."""
    if blocks[0].number in failures:
        raise _refusal(failures)
    remaining = dict(failures)
    places = 0
    for block in blocks:
        current = locate(document, block.search) if places else located[block.number]
        # A block whose place was taken must not slip to a poorer match elsewhere.
        slipped = current.quality > located[block.number].quality
        outcome = _place(document, block, [] if slipped else current.matches)
        if not isinstance(outcome, _Placed):
            raise _refusal(remaining if block.number in remaining else failures)
        remaining.pop(block.number, None)
        document = document.spliced(outcome.splices)
        if outcome.splices:
            places += 1
    return ReplaceResult(document.text(), places)


def _apply_everywhere(
    text: str, document: IndexedDocument, blocks: Sequence[SearchReplaceBlock]
) -> ReplaceResult:
    by_search: dict[tuple[str, ...], SearchReplaceBlock] = {}
    for block in blocks:
        if not "".join(block.search):
            raise _refusal({block.number: partial(error_messages.explain_missing, document, block)})
        first = by_search.setdefault(block.search, block)
        if first is not block:
            clash = f"Blocks {first.number} and {block.number} have the same SEARCH. Keep one of them."
            raise _refusal({block.number: partial(str, clash)})
        _reject_omissions(block)
    text, counts = replace_everywhere(text, blocks)
    for block in blocks:
        if not counts[block.number]:
            text, later = replace_everywhere(text, [block])
            if not later:
                raise _refusal({block.number: partial(error_messages.explain_missing, document, block)})
            counts += later
    return ReplaceResult(text, counts.total())


def _reject_omissions(block: SearchReplaceBlock) -> None:
    try:
        reject_omissions("\n".join(block.search), "\n".join(block.replace))
    except ToolError as error:
        raise ToolError(f"Block {block.number}: {error.reason}", advice=error.advice) from None


def _refusal(failures: _Failures) -> ToolError:
    numbers = sorted(failures)
    parts = [failures[number]() for number in numbers[:_MOST_EXPLAINED]]
    rest = numbers[_MOST_EXPLAINED:]
    if rest:
        parts.append(f"{count(len(rest), 'more block')} failed too, starting with block {rest[0]}.")
    return ToolError("\n\n".join([*parts, "No block was applied. Send the whole diff again, corrected."]))
