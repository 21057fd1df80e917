// The hunks of a task's result, and how the cursor finds them. Lines count from 0 here.
import type * as vscode from "vscode";
import type { ReviewFile, ReviewHunk } from "../protocol";

/** A hunk, and the document that shows it. */
export interface Change {
  file: ReviewFile;
  hunk: ReviewHunk;
  uri: vscode.Uri;
}

/** Returns the lines on which a hunk is drawn. One that only removes is drawn on the line after the gap. */
export function linesOf({ file, hunk }: Change, lineCount: number): { first: number; last: number } {
  if (file.kind === "delete") return { first: 0, last: lineCount - 1 };
  const first = Math.min(hunk.line, lineCount) - 1;
  const last = Math.min(first + Math.max(hunk.lineCount, 1), lineCount) - 1;
  return { first, last };
}
