// Lays out the text of a review: the file as it is, with each hunk's new lines below its old ones.
import { splitLines } from "../buffers/splices";
import type { ReviewHunk } from "../protocol";

/** A hunk in the review: its first line there, from 0, and how many lines of each kind follow. */
export interface Block {
  hunk: ReviewHunk;
  start: number;
  removed: number;
  added: number;
}

export interface Drawing {
  text: string;
  blocks: Block[];
}

/** A hunk that is rejected, or that the user has typed over, gets a block with no lines. */
export function drawHunks(text: string, hunks: ReviewHunk[]): Drawing {
  const lines = splitLines(text);
  const pieces: string[][] = [];
  const blocks: Block[] = [];
  let copied = 0;
  let inserted = 0;
  for (const hunk of hunks) {
    const first = hunk.line - 1;
    const start = first + inserted;
    if (hunk.touched || hunk.verdict === "rejected" || first < copied) {
      blocks.push({ hunk, start, removed: 0, added: 0 });
      continue;
    }
    blocks.push({ hunk, start, removed: hunk.lineCount, added: hunk.added.length });
    pieces.push(lines.slice(copied, first + hunk.lineCount), hunk.added);
    copied = first + hunk.lineCount;
    inserted += hunk.added.length;
  }
  pieces.push(lines.slice(copied));
  return { text: pieces.flat().join("\n"), blocks };
}

/** Finds the undecided hunk nearest to a line, which counts from 0 in the file or in its review. */
export function nearestUndecided(
  blocks: Block[],
  line: number,
  place: "file" | "review",
): ReviewHunk | undefined {
  function distance({ hunk, start, removed, added }: Block): number {
    const first = place === "review" ? start : hunk.line - 1;
    const length = place === "review" ? removed + added : hunk.lineCount;
    const last = first + Math.max(length - 1, 0);
    return Math.max(first - line, line - last, 0);
  }
  const undecided = blocks.filter(({ hunk }) => !hunk.verdict);
  return undecided.toSorted((first, second) => distance(first) - distance(second))[0]?.hunk;
}
