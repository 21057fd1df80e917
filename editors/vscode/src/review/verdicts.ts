// The commands that accept and reject a waiting edit, by hunk, by file or whole.
import * as vscode from "vscode";
import { sameUri, urisOf } from "../buffers/documents";
import { command } from "../commands";
import type { Decision } from "../protocol";
import type { HunkAddress } from "./lenses";
import type { Place, Proposal, Verdict } from "./proposal";
import type { WaitingEdit } from "./waitingEdit";

export interface Reviewer {
  /** Oldest first. */
  waiting(): WaitingEdit[];
  redraw(edit: WaitingEdit, proposal: Proposal): void;
  change(edit: WaitingEdit, proposal: Proposal): Promise<void>;
  answer(edit: WaitingEdit, decision: Decision, reason?: string): Promise<void>;
}

/** Title buttons pass their editor's URI, lenses an address, and the palette nothing. */
type Origin = vscode.Uri | HunkAddress | undefined;

interface Target {
  edit: WaitingEdit;
  proposal: Proposal;
  place?: Place;
}

export function verdictCommands(reviewer: Reviewer): vscode.Disposable {
  function on(name: string, run: (target: Target) => Promise<void>): vscode.Disposable {
    return command(`tenon.review.${name}`, (origin: Origin) => run(targetOf(reviewer.waiting(), origin)));
  }

  async function finish(edit: WaitingEdit, decision: Decision, reason?: string): Promise<void> {
    const { title, warnings } = edit.approval;
    // The review does not show the warnings.
    if (warnings.length && decision === "approve" && !allRejected(edit)) {
      const detail = warnings.join("\n");
      if (!(await vscode.window.showWarningMessage(title, { modal: true, detail }, "Accept"))) return;
    }
    await reviewer.answer(edit, decision, reason);
  }

  async function decide({ edit, proposal }: Target, places: Place[], verdict: Verdict): Promise<void> {
    for (const place of edit.ownText(proposal) === undefined ? places : proposal.places)
      place.verdict = verdict;
    reviewer.redraw(edit, proposal);
    const next = [proposal, ...edit.proposals].find((one) => one.undecided.length);
    const anyAccepted = verdict === "accepted" || edit.places.some((place) => place.verdict === "accepted");
    if (!next) await finish(edit, anyAccepted ? "approve" : "reject");
    else if (next !== proposal) await edit.show(next, { focus: edit.isFocused });
    else revealNext(edit, proposal, places[0]?.start ?? 0);
  }

  const hunk = (target: Target): Place[] => [target.place ?? atCursor(target) ?? []].flat();
  return vscode.Disposable.from(
    on("acceptHunk", (target) => decide(target, hunk(target), "accepted")),
    on("rejectHunk", (target) => decide(target, hunk(target), "rejected")),
    on("acceptFile", (target) => decide(target, target.proposal.undecided, "accepted")),
    on("rejectFile", (target) => decide(target, target.proposal.undecided, "rejected")),
    on("accept", ({ edit }) => finish(edit, "approve")),
    on("reject", ({ edit }) => finish(edit, "reject")),
    on("rejectWithReason", async ({ edit }) => {
      const prompt = "Why not, or what should Tenon do instead?";
      const reason = await vscode.window.showInputBox({ prompt, ignoreFocusOut: true });
      if (reason !== undefined) await finish(edit, "reject", reason);
    }),
    on("change", ({ edit, proposal }) => reviewer.change(edit, proposal)),
    on("open", ({ edit, proposal }) => edit.show(proposal, { focus: true })),
    on("nextFile", ({ edit, proposal }) => {
      const next = edit.proposals[(edit.proposals.indexOf(proposal) + 1) % edit.proposals.length];
      return edit.show(next ?? proposal, { focus: true });
    }),
  );
}

function targetOf(edits: WaitingEdit[], origin: Origin): Target {
  const all = edits.flatMap((edit) => edit.proposals.map((proposal) => ({ edit, proposal })));
  const at = (uri: vscode.Uri): Target | undefined =>
    all.find(({ edit, proposal }) => edit.proposalAt(uri) === proposal);
  let found: Target | undefined;
  if (origin instanceof vscode.Uri) found = at(origin);
  else if (origin?.approvalId) {
    found = all
      .flatMap((target) => target.proposal.places.map((place) => ({ ...target, place })))
      .find(({ edit, place }) => edit.approval.id === origin.approvalId && place.hunk.id === origin.hunkId);
  } else {
    const { activeTabGroup, all: groups } = vscode.window.tabGroups;
    const shown = [activeTabGroup, ...groups].flatMap((group) => urisOf(group.activeTab)).map(at);
    const candidates = [...shown.filter((target) => target !== undefined), ...all];
    // The file in front of the user may be decided already, while its review has moved on.
    const open = candidates.find(({ edit, proposal }) => edit.isFocused || proposal.undecided.length);
    found = open ?? candidates[0];
  }
  if (!found) throw new Error("No edit is waiting.");
  return found;
}

/** The undecided hunk nearest to the cursor, in the file or in its review. */
function atCursor({ edit, proposal }: Target): Place | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || edit.proposalAt(editor.document.uri) !== proposal) return proposal.undecided[0];
  const inReview = sameUri(editor.document.uri, edit.shown(proposal));
  const { blocks } = proposal.drawing();
  const { line } = editor.selection.active;
  const distance = (place: Place): number => {
    const block = inReview ? blocks.get(place) : undefined;
    const start = block?.start ?? place.start;
    const length = block ? block.removed + block.added : place.hunk.removed.length;
    return Math.max(start - line, line - (start + Math.max(length, 1) - 1), 0);
  };
  return proposal.undecided.toSorted((one, other) => distance(one) - distance(other))[0];
}

function revealNext(edit: WaitingEdit, proposal: Proposal, after: number): void {
  const next = proposal.undecided.find(({ start }) => start >= after) ?? proposal.undecided[0];
  const line = (next && proposal.drawing().blocks.get(next)?.start) ?? 0;
  for (const editor of vscode.window.visibleTextEditors) {
    if (!sameUri(editor.document.uri, edit.shown(proposal))) continue;
    editor.selection = new vscode.Selection(line, 0, line, 0);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }
}

function allRejected(edit: WaitingEdit): boolean {
  return edit.places.length > 0 && edit.places.every(({ verdict }) => verdict === "rejected");
}
