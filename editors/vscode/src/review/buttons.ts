// The title, the buttons and the remarks of each change in a review.
import type { Action } from "../diff/html";
import type { DrawnHunk } from "../diff/inPlaceDiff";
import type { Block } from "./blocks";
import type { FileView } from "./fileView";

const TOUCHED =
  "You changed these lines. Reject this change to apply the others, or accept it and Tenon redoes the edit on your text.";
const VERBS = { edit: "Edit", create: "Create", delete: "Delete" };

export function withButtons(view: FileView, block: Block): DrawnHunk {
  const isRejected = block.verdict === "rejected";
  const hidesOldLines = isRejected || block.touched;
  return {
    line: hidesOldLines ? block.line + block.lineCount : block.line,
    lineCount: hidesOldLines ? 0 : block.lineCount,
    removed: hidesOldLines ? [] : block.removed,
    added: isRejected ? [] : block.added,
    label: titleOf(view, block),
    note: isRejected ? "" : noteOf(block),
    actions: actionsOf(view, block),
  };
}

function titleOf({ edit, file }: FileView, block: Block): string {
  const all = edit.views.flatMap(({ blocks }) => blocks);
  const parts = [`${VERBS[file.kind]} ${file.path}`];
  if (all.length > 1) parts.unshift(`${all.indexOf(block) + 1} of ${all.length}`);
  if (block.verdict) parts.unshift(block.verdict === "accepted" ? "Accepted" : "Rejected");
  return parts.join(" · ");
}

function noteOf({ touched, note, removed, added }: Block): string {
  if (touched) return TOUCHED;
  // The old and the new lines of such a change can look the same.
  const trimmed = (lines: string[]): string => lines.map((line) => `${line.trim()}\n`).join("");
  return added.length && trimmed(removed) === trimmed(added) ? "Only white space changes." : note;
}

function actionsOf(view: FileView, block: Block): Action[] {
  function action(look: Action["look"], label: string, name: string): Action {
    return { look, label, command: `tenon.review.${name}`, args: [view.id, block.hunkIds[0]] };
  }
  if (block.verdict === "rejected") return [action("link", "Accept Instead", "acceptHunk")];
  if (block.verdict === "accepted") return [action("link", "Reject Instead", "rejectHunk")];
  const actions = [action("primary", "Accept", "acceptHunk"), action("secondary", "Reject", "rejectHunk")];
  // What concerns the whole file is offered once.
  if (block !== view.undecided[0]) return actions;
  if (view.edit.views.length > 1 && view.undecided.length > 1)
    actions.push(action("link", "Accept File", "acceptFile"), action("link", "Reject File", "rejectFile"));
  if (view.file.kind !== "delete") actions.push(action("link", "Edit Proposal", "change"));
  return actions;
}
