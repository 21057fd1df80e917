// Joins what was typed into a document just before its tab switched with what has been typed into its copy since.
import { differenceOf, differencesOf, guardInside, rebaseEdits, applySplices, type Splice } from "./splices";

export interface TextAndCursor {
  text: string;
  cursor: number;
}

/**
 * The copy began as `copied`, and `steps` have made it into `now`. The original went on to become `late`.
 * Gives the text with both, and the cursor if it has to move. Undefined if both changed the same text.
 */
export function mergeTyping(
  copied: TextAndCursor,
  late: TextAndCursor,
  steps: Splice[][],
  now: string,
): { text: string; cursor?: number } | undefined {
  const continued = replayTyping(copied, late, steps.flat());
  if (continued) {
    // Text that is added just before a cursor pushes it along, but a click has to be repeated.
    const onlyTyped = late.cursor - copied.cursor === late.text.length - copied.text.length;
    return onlyTyped ? { text: continued.text } : continued;
  }
  if (late.text === copied.text) return { text: now };
  const moved = rebaseEdits([guardInside(differenceOf(copied.text, late.text))], steps);
  return moved && { text: applySplices(now, moved) };
}

/**
 * Two copies of `base` have become `typed` and `other`. Returns the text with the changes of both, and the
 * cursor of `typed` in it. Returns undefined if both changed the same text.
 */
export function mergeCopies(base: string, typed: TextAndCursor, other: string): TextAndCursor | undefined {
  if (other === base || other === typed.text) return typed;
  const changes = rebaseEdits(differencesOf(base, typed.text).map(guardInside), [differencesOf(base, other)]);
  if (!changes) return undefined;
  const text = applySplices(other, changes);
  const cursor = guardInside({ start: typed.cursor, end: typed.cursor, text: "" });
  const moved = rebaseEdits([cursor], [differencesOf(typed.text, text)]);
  return { text, cursor: moved?.[0]?.start ?? Math.min(typed.cursor, text.length) };
}

/** Returns the smallest splice that makes `before` into the wanted text, and reaches its cursor. */
export function differenceAroundCursor(before: string, { text, cursor }: TextAndCursor): Splice {
  if (before === text) return { start: cursor, end: cursor, text: "" };
  const change = differenceOf(before, text);
  const start = Math.min(change.start, cursor);
  const newEnd = Math.max(change.start + change.text.length, cursor);
  return { start, end: before.length - (text.length - newEnd), text: text.slice(start, newEnd) };
}

/** Repeats the changes at the original's last cursor. Undefined unless they are plain typing at the cursor. */
function replayTyping(
  copied: TextAndCursor,
  late: TextAndCursor,
  changes: Splice[],
): TextAndCursor | undefined {
  const shift = late.cursor - copied.cursor;
  let { text } = late;
  let { cursor } = copied;
  for (const change of changes) {
    const start = change.start + shift;
    if (change.end !== cursor || start < 0) return undefined;
    text = applySplices(text, [{ start, end: change.end + shift, text: change.text }]);
    cursor = change.start + change.text.length;
  }
  return { text, cursor: cursor + shift };
}
