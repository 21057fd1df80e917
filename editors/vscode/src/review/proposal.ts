// One file of a waiting edit: where its hunks are while the user types, and what was decided on each.
import type { ProposedHunk, ProposedFile, Range } from "../protocol";

export type Verdict = "accepted" | "rejected";

export interface Place {
  readonly hunk: ProposedHunk;
  /** From 0, in the file as it is now. */
  start: number;
  /** The hunk's lines and one on each side, since typing next to a hunk conflicts too. */
  readonly expected: (string | undefined)[];
  touched: boolean;
  verdict?: Verdict;
}

/** A hunk in the review: its first line there, from 0, and how many lines of each kind follow. */
export interface Block {
  start: number;
  removed: number;
  added: number;
}

export interface Drawing {
  text: string;
  blocks: Map<Place, Block>;
}

export function splitLines(text: string): string[] {
  return text.split(/\r\n?|\n/);
}

export class Proposal {
  readonly places: Place[];
  private lines: string[];

  constructor(
    readonly file: ProposedFile,
    text: string,
  ) {
    this.lines = splitLines(text);
    this.places = file.hunks.map((hunk) => {
      // The user may have typed while the approval was on its way.
      const start = this.nearest(hunk.removed, hunk.line - 1) ?? hunk.line - 1;
      const expected = [this.lines[start - 1], ...hunk.removed, this.lines[start + hunk.removed.length]];
      return { hunk, start, expected, touched: !this.holds(expected, start - 1) };
    });
  }

  get undecided(): Place[] {
    return this.places.filter((place) => !place.verdict);
  }

  /** The file with each hunk that still stands: its old lines, and below them its new ones. */
  drawing(): Drawing {
    const pieces: string[][] = [];
    const blocks = new Map<Place, Block>();
    let passed = 0;
    let shift = 0;
    for (const place of this.places) {
      const stands = !place.touched && place.verdict !== "rejected" && place.start >= passed;
      const { removed, added } = stands ? place.hunk : { removed: [], added: [] };
      blocks.set(place, {
        start: Math.max(place.start + shift, 0),
        removed: removed.length,
        added: added.length,
      });
      if (!stands) continue;
      pieces.push(this.lines.slice(passed, place.start + removed.length), added);
      passed = place.start + removed.length;
      shift += added.length;
    }
    return { text: [...pieces, this.lines.slice(passed)].flat().join("\n"), blocks };
  }

  /** The text that the edit was made against, with each hunk that has not been rejected. */
  appliedTo(before: string): string {
    const lines = splitLines(before);
    return this.places
      .filter(({ verdict }) => verdict !== "rejected")
      .reduceRight(
        (text, { hunk: { line, removed, added } }) =>
          [text.slice(0, line - 1), added, text.slice(line - 1 + removed.length)].flat(),
        lines,
      )
      .join("\n");
  }

  /** Without `changes`, it is not known how the text came to be. */
  follow(text: string, changes?: readonly { range: Range; text: string }[]): void {
    this.lines = splitLines(text);
    for (const place of this.places) {
      let lost = !changes;
      for (const { range, text: typed } of changes ?? []) {
        const { start, end } = range;
        if (end.line < place.start || (end.line === place.start && end.character === 0))
          place.start += splitLines(typed).length - 1 - (end.line - start.line);
        else if (start.line < place.start) lost = true;
      }
      // A reload or a formatter replaces many lines, most of them with themselves.
      if (lost) place.start = (this.nearest(place.expected, place.start - 1) ?? place.start - 1) + 1;
      place.touched = !this.holds(place.expected, place.start - 1);
    }
  }

  private nearest(wanted: (string | undefined)[], line: number): number | undefined {
    for (let distance = 0; distance <= Math.max(this.lines.length, line) + 1; distance++)
      for (const at of [line + distance, line - distance]) if (this.holds(wanted, at)) return at;
    return undefined;
  }

  private holds(wanted: (string | undefined)[], at: number): boolean {
    return wanted.every((line, index) => alike(this.lines[at + index], line));
  }
}

/** In a file that VS Code has misread, only the ASCII can be compared. */
function alike(shown: string | undefined, wanted: string | undefined): boolean {
  const ascii = (line: string): string => line.replace(/\P{ASCII}/gu, "");
  if (shown === wanted) return true;
  return (
    shown !== undefined && wanted !== undefined && shown.includes("\ufffd") && ascii(shown) === ascii(wanted)
  );
}
