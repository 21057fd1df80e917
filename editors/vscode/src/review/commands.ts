// The commands that accept and reject a waiting edit, by hunk, by file or whole.
import * as vscode from "vscode";
import { Queue } from "../async";
import { sameUri, urisOf } from "../buffers/documents";
import type { Decision, ReviewHunk, Verdict } from "../protocol";
import { registerCommand } from "../subscriptions";
import { nearestUndecided } from "./drawing";
import type { FileView } from "./fileView";
import type { Reviews } from "./reviews";
import type { WaitingEdit } from "./waitingEdit";

export function registerReviewCommands(reviews: Reviews): void {
  // Of two quick keys, the second must see the first one's verdict.
  const verdicts = new Queue();

  /** Title buttons pass their editor's URI, lenses add their hunk, and the palette passes nothing. */
  function on(name: string, run: (view: FileView, hunk?: ReviewHunk) => Promise<void>): void {
    registerCommand(`tenon.review.${name}`, (uri: unknown, hunk?: ReviewHunk) => {
      const { views } = reviews;
      const view = uri instanceof vscode.Uri ? views.find((known) => known.isFor(uri)) : viewInFront(views);
      if (!view) throw new Error("No edit is waiting.");
      return run(view, hunk?.id === undefined ? undefined : hunk);
    });
  }

  async function answer(edit: WaitingEdit, decision: Decision, reason?: string): Promise<void> {
    if (decision === "approve" && !(await confirmWarnings(edit))) return;
    // The focus goes back at once, since the user's next keys are meant for their file.
    if (edit.isFocused) await reviews.focusRestore.restore();
    await reviews.answer(edit, decision, reason);
  }

  /** Goes on to the next undecided hunk, or sends the answer if there is none. */
  async function advance(from: FileView, hunkId: number | null | undefined): Promise<void> {
    for (const view of from.edit.views) {
      const hunk = view.undecided.find(({ id }) => id === hunkId);
      if (hunk) return view === from ? view.reveal(hunk) : view.show({ focus: from.edit.isFocused, hunk });
    }
    await answer(from.edit, "approve");
  }

  async function decide(view: FileView, verdict: Verdict, hunk?: ReviewHunk): Promise<void> {
    const { accepted, next } = await view.decide(verdict, hunk);
    if (accepted) await advance(view, next);
  }

  async function decideHunk(view: FileView, verdict: Verdict, hunk = hunkAtCursor(view)): Promise<void> {
    if (hunk || view.ownText !== undefined) await decide(view, verdict, hunk);
    else await advance(view, view.edit.views.flatMap(({ undecided }) => undecided)[0]?.id);
  }

  on("acceptHunk", (view, hunk) => verdicts.add(() => decideHunk(view, "accepted", hunk)));
  on("rejectHunk", (view, hunk) => verdicts.add(() => decideHunk(view, "rejected", hunk)));
  on("acceptFile", (view) => verdicts.add(() => decide(view, "accepted")));
  on("rejectFile", (view) => verdicts.add(() => decide(view, "rejected")));
  on("accept", ({ edit }) => verdicts.add(() => answer(edit, "approve")));
  on("reject", ({ edit }) => answer(edit, "reject"));
  on("rejectWithReason", async ({ edit }) => {
    const prompt = "Why not, or what should Tenon do instead?";
    const reason = await vscode.window.showInputBox({ prompt, ignoreFocusOut: true });
    if (reason !== undefined) await answer(edit, "reject", reason);
  });
  on("change", (view) => view.change());
  on("open", (view) => view.show({ focus: true }));
  on("nextFile", async (view) => {
    const { views } = view.edit;
    await views[(views.indexOf(view) + 1) % views.length]?.show({ focus: true });
  });
}

/** The review does not show an edit's warnings, so the user confirms them before anything is written. */
async function confirmWarnings({ review, isChanged }: WaitingEdit): Promise<boolean> {
  const allRejected = review.files
    .flatMap((file) => file.hunks)
    .every(({ verdict }) => verdict === "rejected");
  if (!review.warnings.length || (allRejected && !isChanged)) return true;
  const options = { modal: true, detail: review.warnings.join("\n") };
  return Boolean(await vscode.window.showWarningMessage(review.title, options, "Accept"));
}

function viewInFront(views: FileView[]): FileView | undefined {
  const { activeTabGroup, all: groups } = vscode.window.tabGroups;
  const visibleUris = [activeTabGroup, ...groups].flatMap((group) => urisOf(group.activeTab));
  const visible = visibleUris.flatMap((uri) => views.find((view) => view.isFor(uri)) ?? []);
  const candidates = [...visible, ...views];
  // The file in front of the user may be decided already, while its review has moved on.
  return candidates.find((view) => view.edit.isFocused || view.undecided.length) ?? candidates[0];
}

function hunkAtCursor(view: FileView): ReviewHunk | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !view.isFor(editor.document.uri)) return view.undecided[0];
  const place = sameUri(editor.document.uri, view.uri) ? "review" : "file";
  return nearestUndecided(view.drawing.blocks, editor.selection.active.line, place);
}
