// Changes of a text by offset, and how they move past one another.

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

/** The splices that turn the result of these back into `text`. */
export function invertSplices(text: string, splices: readonly Splice[]): Splice[] {
  let shift = 0;
  return splices.map((splice) => {
    const start = splice.start + shift;
    shift += growth(splice);
    return { start, end: start + splice.text.length, text: text.slice(splice.start, splice.end) };
  });
}

/** The one splice that makes `before` into `after`, as early as it can be. It splits no CRLF and no character. */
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

/** Splices that make `before` into `after`, and leave alone the lines that each of them has once. */
export function differencesOf(before: string, after: string, offset = 0): Splice[] {
  if (before === after) return [];
  const { start, end, text } = differenceOf(before, after);
  const removed = before.slice(start, end);
  const isIn = (part: string, line: string): boolean =>
    part.includes(line) && part.indexOf(line) === part.lastIndexOf(line);
  const wholeLines = removed.match(/\r?\n[^\r\n]*(?=\r?\n)/g) ?? [];
  const shared = wholeLines.find((line) => isIn(removed, line) && isIn(text, line));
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

/** Where the edits are after each of these steps in turn, or undefined if one was reached. */
export function rebaseEdits(
  guardedEdits: GuardedEdit[],
  steps: readonly Splice[][],
): GuardedEdit[] | undefined {
  for (const change of steps.flatMap((step) => step.toReversed())) {
    if (guardedEdits.some(({ from, to }) => change.start <= to && change.end >= from)) return undefined;
    guardedEdits = guardedEdits.map((edit) => {
      const by = change.end < edit.from ? growth(change) : 0;
      const { start, end, text, from, to } = edit;
      return { start: start + by, end: end + by, text, from: from + by, to: to + by };
    });
  }
  return guardedEdits;
}

function growth({ start, end, text }: Splice): number {
  return text.length - (end - start);
}

export interface Spot {
  line: number;
  character: number;
}

/** Gives offsets in a text that no document holds any more. As in VS Code, a spot past an end means that end. */
export function offsetsIn(text: string): (spot: Spot) => number {
  const breaks = [...text.matchAll(/\r?\n/g)];
  return ({ line, character }) => {
    if (line > breaks.length) return text.length;
    const above = breaks[line - 1];
    const start = above ? above.index + above[0].length : 0;
    return Math.min(start + character, breaks[line]?.index ?? text.length);
  };
}
