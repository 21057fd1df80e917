// Joins an inline edit's hunks that lie close together. Each box takes more room than the lines between them.
import type { InlineHunk } from "../protocol";

const MAX_GAP = 4; // lines

/** `lines` are the document's. */
export function joinCloseHunks(hunks: InlineHunk[], lines: string[]): InlineHunk[] {
  const joined: InlineHunk[] = [];
  for (const hunk of hunks) {
    const previous = joined.at(-1);
    const gap = previous && lines.slice(previous.line - 1 + previous.lineCount, hunk.line - 1);
    // Where the user has typed, the buffer no longer holds the hunk's old lines.
    if (!gap || gap.length > MAX_GAP || previous.touched || hunk.touched) {
      joined.push({ ...hunk });
      continue;
    }
    previous.lineCount += gap.length + hunk.lineCount;
    previous.removed = [...previous.removed, ...gap, ...hunk.removed];
    previous.added = [...previous.added, ...gap, ...hunk.added];
  }
  return joined;
}
