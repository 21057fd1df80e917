// The buttons above each hunk in the review of a result.
import * as vscode from "vscode";
import { sameUri } from "../buffers/documents";
import { linesOf, type Change } from "./changes";

const RESULT_BUTTONS = [
  { title: "$(check) Keep", command: "tenon.review.keep" },
  { title: "$(discard) Revert", command: "tenon.review.revert" },
  { title: "$(comment) Comment", command: "tenon.review.comment" },
];
const REVERTED_BUTTONS = [
  label("$(discard) Reverted"),
  { title: "Bring Back", command: "tenon.review.bringBack" },
];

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

function label(title: string): vscode.Command {
  return { title, command: "" };
}
