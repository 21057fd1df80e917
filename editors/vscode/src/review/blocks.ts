// What the user sees and decides as one change.
import type { ReviewHunk } from "../protocol";

/** A block is one of the server's hunks, except in a notebook, where it can take several to change a cell. */
export interface Block extends Pick<
  ReviewHunk,
  "line" | "lineCount" | "removed" | "added" | "touched" | "verdict" | "note"
> {
  hunkIds: number[];
}

export function blockOf(hunk: ReviewHunk): Block {
  return { ...hunk, hunkIds: [hunk.id] };
}

/** Finds the undecided block nearest to a line, which counts from 1. */
export function nearestUndecided(blocks: Block[], line: number): Block | undefined {
  function distance(block: Block): number {
    const last = block.line + Math.max(block.lineCount - 1, 0);
    return Math.max(block.line - line, line - last, 0);
  }
  const undecided = blocks.filter(({ verdict }) => !verdict);
  return undecided.toSorted((first, second) => distance(first) - distance(second))[0];
}
