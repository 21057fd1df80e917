// The buttons above each hunk, and above each file of an edit that has several.
import * as vscode from "vscode";
import type { ReviewHunk } from "../protocol";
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
