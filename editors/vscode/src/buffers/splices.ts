// Changes of a text by offset, and how they move past one another.

import type { Position, TextEdit } from "../protocol";

export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** A splice that is given up if a change reaches the offsets from `from` to `to`, both included. */
export interface GuardedEdit extends Splice {
  from: number;
  to: number;
}

/** Guards a splice only against a change inside the text that it replaces. */
export function guardInside(splice: Splice): GuardedEdit {
  return { ...splice, from: splice.start + 1, to: splice.end - 1 };
}

/** The splices are in order, and all count from the same text. */
export function applySplices(text: string, splices: readonly Splice[]): string {
  let result = "";
  let passed = 0;
  for (const splice of splices) {
    result += text.slice(passed, splice.start) + splice.text;
    passed = splice.end;
  }
  return result + text.slice(passed);
}

/** Returns the splices that turn the result of these back into `text`. */
export function invertSplices(text: string, splices: readonly Splice[]): Splice[] {
  let shift = 0;
  return splices.map((splice) => {
    const start = splice.start + shift;
    shift += growth(splice);
    return { start, end: start + splice.text.length, text: text.slice(splice.start, splice.end) };
  });
}

/** Returns the earliest single splice that makes `before` into `after`. It splits no CRLF or character. */
export function differenceOf(before: string, after: string): Splice {
  const shorter = Math.min(before.length, after.length);
  let tail = 0;
  while (tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  if (splitsPair(before, before.length - tail) || splitsPair(after, after.length - tail)) tail--;
  let head = 0;
  while (head < shorter - tail && before[head] === after[head]) head++;
  if (splitsPair(before, head) || splitsPair(after, head)) head--;
  return { start: head, end: before.length - tail, text: after.slice(head, after.length - tail) };
}

/** Returns splices that make `before` into `after`, and leave alone the lines that both texts have once. */
export function differencesOf(before: string, after: string, offset = 0): Splice[] {
  if (before === after) return [];
  const { start, end, text } = differenceOf(before, after);
  const removed = before.slice(start, end);
  const occursOnce = (part: string, line: string): boolean =>
    part.includes(line) && part.indexOf(line) === part.lastIndexOf(line);
  const wholeLines = removed.match(/\r?\n[^\r\n]*(?=\r?\n)/g) ?? [];
  const shared = wholeLines.find((line) => occursOnce(removed, line) && occursOnce(text, line));
  if (shared === undefined) return [{ start: offset + start, end: offset + end, text }];
  const oldEnd = removed.indexOf(shared) + shared.length;
  const newEnd = text.indexOf(shared) + shared.length;
  return [
    ...differencesOf(removed.slice(0, oldEnd), text.slice(0, newEnd), offset + start),
    ...differencesOf(removed.slice(oldEnd), text.slice(newEnd), offset + start + oldEnd),
  ];
}

function splitsPair(text: string, offset: number): boolean {
  return offset > 0 && /^(?:\r\n|[\ud800-\udbff][\udc00-\udfff])$/.test(text.slice(offset - 1, offset + 1));
}

/** Moves edits past each of these steps in turn. Returns undefined if a step reached one of them. */
export function rebaseEdits(edits: GuardedEdit[], steps: readonly Splice[][]): GuardedEdit[] | undefined {
  for (const change of steps.flatMap((step) => step.toReversed())) {
    if (edits.some(({ from, to }) => change.start <= to && change.end >= from)) return undefined;
    edits = edits.map(({ start, end, text, from, to }) => {
      const shift = change.end < from ? growth(change) : 0;
      return { start: start + shift, end: end + shift, text, from: from + shift, to: to + shift };
    });
  }
  return edits;
}

function growth({ start, end, text }: Splice): number {
  return text.length - (end - start);
}

export function splicesOf(text: string, edits: readonly TextEdit[]): Splice[] {
  const offset = offsetsIn(text);
  return edits.map(({ range, newText }) => ({
    start: offset(range.start),
    end: offset(range.end),
    text: newText,
  }));
}

/** Gives offsets in a text that no document holds. As in VS Code, a position past an end means that end. */
export function offsetsIn(text: string): (position: Position) => number {
  const breaks = [...text.matchAll(/\r?\n/g)];
  return ({ line, character }) => {
    if (line > breaks.length) return text.length;
    const above = breaks[line - 1];
    const start = above ? above.index + above[0].length : 0;
    return Math.min(start + character, breaks[line]?.index ?? text.length);
  };
}

export function splitLines(text: string): string[] {
  return text.split(/\r\n?|\n/);
}
