"""Places all blocks of a diff, or refuses the whole diff."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tenon.core.errors import ToolError
from tenon.text.display import count
from tenon.text.omission_detection import refuse_stand_ins
from tenon.text.search_replace import error_messages
from tenon.text.search_replace.blocks import SearchReplaceBlock, parse_blocks
from tenon.text.search_replace.document import IndexedDocument, Splice
from tenon.text.search_replace.literal_replacement import replace_everywhere
from tenon.text.search_replace.matcher import BestMatches, BlockMatch, locate
from tenon.text.search_replace.minimal_edits import AmbiguousReplacementError, splices_for

_MOST_EXPLAINED = 3

# By block number. Explaining is slow, so it waits until the diff is refused.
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
    """`text` has no BOM and has its real line ends; it is empty for a new file."""
    document = IndexedDocument.of(text)
    blocks = list(dict.fromkeys(parse_blocks(diff, document)))
    if everywhere and text:
        return _apply_everywhere(text, document, blocks)
    located = {block.number: locate(document, block.search) for block in blocks}
    placed, failures = _place_together(document, blocks, located)
    result = _apply_in_turn(document, blocks, located, failures) if failures else _merge(document, placed)
    for block in blocks:
        _refuse_stand_ins(block)
    return result


def _place_together(
    document: IndexedDocument, blocks: Sequence[SearchReplaceBlock], located: dict[int, BestMatches]
) -> tuple[list[_Placed], _Failures]:
    """Places every block in the file as it is, so that their order does not matter."""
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
        if rival := next((other for _, other in sorted(sharing.items()) if _collide(other, outcome)), None):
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


def _collide(one: _Placed, other: _Placed) -> bool:
    """Blocks may share lines of context, as long as their changes do not touch."""
    return any(a.start <= b.stop and b.start <= a.stop for a in one.splices for b in other.splices)


def _merge(document: IndexedDocument, placed: list[_Placed]) -> ReplaceResult:
    # The stable sort keeps two insertions at one place in the order of their matches.
    by_place = sorted(placed, key=lambda one: one.match.start)
    splices = [splice for one in by_place for splice in one.splices]
    splices.sort(key=lambda splice: (splice.start, splice.stop))
    return ReplaceResult(document.spliced(splices).text(), sum(bool(one.splices) for one in placed))


def _apply_in_turn(
    document: IndexedDocument,
    blocks: Sequence[SearchReplaceBlock],
    located: dict[int, BestMatches],
    failures: _Failures,
) -> ReplaceResult:
    """For a diff in which a block builds on what an earlier one wrote."""
    if blocks[0].number in failures:
        raise _refusal(failures)
    remaining = dict(failures)
    places = 0
    for block in blocks:
        now = locate(document, block.search) if places else located[block.number]
        # A block whose place was taken must not slip to a poorer match elsewhere.
        slipped = now.fit > located[block.number].fit
        outcome = _place(document, block, [] if slipped else now.matches)
        if not isinstance(outcome, _Placed):
            raise _refusal(remaining if block.number in remaining else failures)
        remaining.pop(block.number, None)
        document = document.spliced(outcome.splices)
        places += bool(outcome.splices)
    return ReplaceResult(document.text(), places)


def _apply_everywhere(
    text: str, document: IndexedDocument, blocks: Sequence[SearchReplaceBlock]
) -> ReplaceResult:
    by_search: dict[tuple[str, ...], SearchReplaceBlock] = {}
    for block in blocks:
        if not "".join(block.search):
            raise _refusal({block.number: partial(error_messages.explain_missing, document, block)})
        if (first := by_search.setdefault(block.search, block)) is not block:
            clash = f"Blocks {first.number} and {block.number} have the same SEARCH. Keep one of them."
            raise _refusal({block.number: partial(str, clash)})
        _refuse_stand_ins(block)
    text, counts = replace_everywhere(text, blocks)
    for block in blocks:
        if not counts[block.number]:
            text, later = replace_everywhere(text, [block])
            if not later:
                raise _refusal({block.number: partial(error_messages.explain_missing, document, block)})
            counts += later
    return ReplaceResult(text, counts.total())


def _refuse_stand_ins(block: SearchReplaceBlock) -> None:
    try:
        refuse_stand_ins("\n".join(block.search), "\n".join(block.replace))
    except ToolError as error:
        raise ToolError(f"Block {block.number}: {error.reason}", advice=error.advice) from None


def _refusal(failures: _Failures) -> ToolError:
    numbers = sorted(failures)
    parts = [failures[number]() for number in numbers[:_MOST_EXPLAINED]]
    if rest := numbers[_MOST_EXPLAINED:]:
        parts.append(f"{count(len(rest), 'more block')} failed too, starting with block {rest[0]}.")
    return ToolError("\n\n".join([*parts, "Nothing was changed. Send the whole diff again, corrected."]))
