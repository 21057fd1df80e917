// The buttons above each hunk of a review, and above each file of an edit that has several.
import * as vscode from "vscode";
import { sameUri } from "../buffers/documents";
import type { ReviewHunk } from "../protocol";
import { linesOf, type Change } from "./changes";
import type { FileView } from "./fileView";

const ACCEPT = { title: "$(check) Accept", command: "tenon.review.acceptHunk" };
const REJECT = { title: "$(close) Reject", command: "tenon.review.rejectHunk" };
const TOUCHED = {
  ...label("$(warning) You changed these lines"),
  tooltip:
    "Your text stays. Reject this change to apply the others, or accept it and Tenon redoes the edit on your text.",
};
const FILE_BUTTONS = [
  { title: "Accept File", command: "tenon.review.acceptFile" },
  { title: "Reject File", command: "tenon.review.rejectFile" },
  { title: "Next File", command: "tenon.review.nextFile" },
];
const RESULT_BUTTONS = [
  { title: "$(check) Keep", command: "tenon.review.keep" },
  { title: "$(discard) Revert", command: "tenon.review.revert" },
  { title: "$(comment) Comment", command: "tenon.review.comment" },
];
const REVERTED_BUTTONS = [
  label("$(discard) Reverted"),
  { title: "Bring Back", command: "tenon.review.bringBack" },
];

export function lensesFor(view: FileView, lineCount: number): vscode.CodeLens[] {
  function row(line: number, commands: vscode.Command[], hunk?: ReviewHunk): vscode.CodeLens[] {
    const range = new vscode.Range(line, 0, line, 0);
    return commands.map((command) => new vscode.CodeLens(range, { ...command, arguments: [view.uri, hunk] }));
  }
  const hunkRows = view.drawing.blocks.flatMap(({ hunk, start }) =>
    row(Math.min(start, lineCount - 1), [...buttons(hunk), label(`Line ${hunk.line}`)], hunk),
  );
  return [...hunkRows, ...row(0, view.edit.views.length > 1 ? FILE_BUTTONS : [])];
}

/** Returns the lenses of one document in the review of a result. The changes are those of all files. */
export function resultLenses(
  undecided: Change[],
  reverted: Change[],
  uri: vscode.Uri,
  lineCount: number,
): vscode.CodeLens[] {
  function row(change: Change, commands: vscode.Command[]): vscode.CodeLens[] {
    if (!sameUri(change.uri, uri)) return [];
    const { first } = linesOf(change, lineCount);
    const range = new vscode.Range(first, 0, first, 0);
    return commands.map((command) => new vscode.CodeLens(range, { ...command, arguments: [change.hunk.id] }));
  }
  const undecidedRows = undecided.flatMap((change, index) =>
    row(change, [...RESULT_BUTTONS, label(`${index + 1} of ${undecided.length}`), ...describe(change)]),
  );
  return [...undecidedRows, ...reverted.flatMap((change) => row(change, REVERTED_BUTTONS))];
}

function describe({ file, hunk }: Change): vscode.Command[] {
  const commands = hunk.note ? [label(hunk.note)] : [];
  const { length } = hunk.removed;
  const title = length === 1 ? "1 removed line" : `${length} removed lines`;
  if (length && file.kind !== "delete") commands.push({ title, command: "tenon.review.showRemoved" });
  if (hunk.touched) commands.push(label("$(warning) You changed these lines"));
  if (hunk.comment) commands.push({ ...label("$(comment-discussion) Sent back"), tooltip: hunk.comment });
  return commands;
}

function buttons({ verdict, touched, removed, added }: ReviewHunk): vscode.Command[] {
  if (verdict === "rejected")
    return [label("$(circle-slash) Rejected"), { ...ACCEPT, title: "Accept instead" }];
  const flags = touched ? [TOUCHED] : [];
  if (verdict === "accepted")
    return [...flags, label("$(pass-filled) Accepted"), { ...REJECT, title: "Reject instead" }];
  // The old and the new lines of such a change can look the same.
  const trimmed = (lines: string[]): string => lines.map((line) => `${line.trim()}\n`).join("");
  const onlySpacing = added.length > 0 && trimmed(removed) === trimmed(added);
  return [...flags, ACCEPT, REJECT, ...(onlySpacing ? [label("Only white space changes")] : [])];
}

function label(title: string): vscode.Command {
  return { title, command: "" };
}
