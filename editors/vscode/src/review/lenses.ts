// The buttons above each hunk, and above each file of an edit that has several.
import * as vscode from "vscode";
import type { Place, Proposal } from "./proposal";
import type { WaitingEdit } from "./waitingEdit";

/** The argument of a command that is about one hunk. */
export interface HunkAddress {
  approvalId: string;
  hunkId: number;
}

const TOUCHED =
  "Your text stays. Reject this change to apply the others, or accept it and Tenon redoes the edit on your text.";

const OF_A_FILE = [
  { title: "Accept File", command: "tenon.review.acceptFile" },
  { title: "Reject File", command: "tenon.review.rejectFile" },
  { title: "Next File", command: "tenon.review.nextFile" },
];

export function lensesFor(edit: WaitingEdit, proposal: Proposal, lineCount: number): vscode.CodeLens[] {
  const at = (line: number, argument: unknown, commands: vscode.Command[]): vscode.CodeLens[] =>
    commands.map(
      (one) => new vscode.CodeLens(new vscode.Range(line, 0, line, 0), { ...one, arguments: [argument] }),
    );
  const ofHunks = [...proposal.drawing().blocks].flatMap(([place, { start }]) => {
    const address: HunkAddress = { approvalId: edit.approval.id, hunkId: place.hunk.id };
    const where = { title: `Line ${place.start + 1}`, command: "" };
    return at(Math.min(start, lineCount - 1), address, [...buttons(place), where]);
  });
  return [...ofHunks, ...at(0, edit.shown(proposal), edit.proposals.length > 1 ? OF_A_FILE : [])];
}

function buttons({ hunk, verdict, touched }: Place): vscode.Command[] {
  const flag = touched && verdict !== "rejected";
  const flags = flag ? [{ title: "$(warning) You changed these lines", tooltip: TOUCHED, command: "" }] : [];
  const accept = { title: "$(check) Accept", command: "tenon.review.acceptHunk" };
  const reject = { title: "$(close) Reject", command: "tenon.review.rejectHunk" };
  if (verdict === "accepted")
    return [
      ...flags,
      { title: "$(pass-filled) Accepted", command: "" },
      { ...reject, title: "Reject instead" },
    ];
  if (verdict === "rejected")
    return [
      { title: "$(circle-slash) Rejected", command: "" },
      { ...accept, title: "Accept instead" },
    ];
  // The old and the new lines of such a change can look the same.
  const trimmed = (lines: string[]): string => lines.map((line) => `${line.trim()}\n`).join("");
  const spacing =
    trimmed(hunk.removed) === trimmed(hunk.added) ? [{ title: "Only white space changes", command: "" }] : [];
  return [...flags, accept, reject, ...spacing];
}
