// The commands that accept and reject a waiting edit, by hunk, by file or whole.
import * as vscode from "vscode";
import { Queue } from "../async";
import { activeTabUris, isReviewUri, sameUri, urisOf } from "../buffers/documents";
import type { Decision, Verdict } from "../protocol";
import { registerCommand } from "../subscriptions";
import { nearestUndecided, type Block } from "./blocks";
import type { FileView } from "./fileView";
import type { Reviews } from "./reviews";
import type { WaitingEdit } from "./waitingEdit";

/** A change's buttons pass their view's id, and the title bar its editor's URI. A key says what else it does. */
type Source = string | vscode.Uri | { whileTyping?: string } | undefined;

export function registerReviewCommands(reviews: Reviews): void {
  const { keyboard } = reviews;
  // Of two quick keys, the second must see the first one's verdict.
  const verdicts = new Queue();

  function on(name: string, run: (view: FileView, block?: Block) => Promise<void>): void {
    registerCommand(`tenon.review.${name}`, async (source: Source, hunkId: unknown) => {
      const whileTyping = typeof source === "object" && "whileTyping" in source && source.whileTyping;
      // The user has begun to type, and VS Code did not yet know that the key is theirs again.
      if (whileTyping && !keyboard.isLent && !activeTabUris().some(isReviewUri))
        return vscode.commands.executeCommand(whileTyping);
      // The next change may be in a file of the user's, where the same key must go on deciding.
      if (whileTyping) keyboard.lend();
      const view = viewOf(source, reviews.views);
      if (!view) throw new Error("No edit is waiting.");
      const block = view.blocks.find(({ hunkIds }) => hunkIds.some((id) => id === hunkId));
      // A clicked button has the focus, which would be lost when the button goes.
      if (typeof source === "string") await view.enter();
      if (typeof hunkId !== "number" || block) await run(view, block);
    });
  }

  async function answer(edit: WaitingEdit, decision: Decision, reason?: string): Promise<void> {
    if (decision === "approve" && !(await confirmWarnings(edit))) return;
    // The focus goes back at once, since the user's next keys are meant for their file.
    if (edit.isFocused) await reviews.focusRestore.restore();
    await reviews.answer(edit, decision, reason);
  }

  /** Goes on to the next undecided hunk, or sends the answer if there is none. */
  async function advance(from: FileView, hunkId: number | null | undefined, since: number): Promise<void> {
    for (const view of from.edit.views) {
      const block = view.blocks.find(({ hunkIds }) => hunkIds.some((id) => id === hunkId));
      if (!block) continue;
      const isInFront = activeTabUris().some((uri) => from.isFor(uri));
      if (keyboard.wasUsedSince(since)) return view.offer({ mayScroll: false }, block);
      if (!isInFront) return view.offer({ mayScroll: true }, block);
      // The cursor stays where the user left it, unless it chooses the next change for their keys.
      const usesCursor = keyboard.isLent || from.edit.isFocused;
      return view === from && !usesCursor ? view.scrollTo(block) : view.enter(block);
    }
    await answer(from.edit, "approve");
  }

  async function decide(view: FileView, verdict: Verdict, block?: Block): Promise<void> {
    const start = performance.now();
    const { accepted, next } = await view.decide(verdict, block);
    if (accepted) await advance(view, next, start);
  }

  async function decideHunk(view: FileView, verdict: Verdict, block = blockAtCursor(view)): Promise<void> {
    if (block || view.ownText !== undefined) return decide(view, verdict, block);
    const [next] = view.edit.views.flatMap(({ undecided }) => undecided);
    await advance(view, next?.hunkIds[0], performance.now());
  }

  on("acceptHunk", (view, block) => verdicts.add(() => decideHunk(view, "accepted", block)));
  on("rejectHunk", (view, block) => verdicts.add(() => decideHunk(view, "rejected", block)));
  on("acceptFile", (view) => verdicts.add(() => decide(view, "accepted")));
  on("rejectFile", (view) => verdicts.add(() => decide(view, "rejected")));
  // The title bar has commands of its own, since it would print a command's key under its label.
  for (const name of ["accept", "acceptAll"])
    on(name, ({ edit }) => verdicts.add(() => answer(edit, "approve")));
  for (const name of ["reject", "rejectAll"]) on(name, ({ edit }) => answer(edit, "reject"));
  on("rejectWithReason", async ({ edit }) => {
    const prompt = "Why not, or what should Tenon do instead?";
    const reason = await vscode.window.showInputBox({ prompt, ignoreFocusOut: true });
    if (reason !== undefined) await answer(edit, "reject", reason);
  });
  on("change", (view) => {
    keyboard.giveBack();
    return view.change();
  });
  on("open", (view) => reviews.enter(view.undecided.length ? view : view.edit.firstUndecided));
  on("nextFile", async (view) => {
    const { views } = view.edit;
    await reviews.enter(views[(views.indexOf(view) + 1) % views.length] ?? view);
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

function viewOf(source: Source, views: FileView[]): FileView | undefined {
  if (typeof source === "string") return views.find(({ id }) => id === source);
  if (source instanceof vscode.Uri) return views.find((view) => view.isFor(source));
  const { activeTabGroup, all: groups } = vscode.window.tabGroups;
  const visibleUris = [activeTabGroup, ...groups].flatMap((group) => urisOf(group.activeTab));
  const visible = visibleUris.flatMap((uri) => views.find((view) => view.isFor(uri)) ?? []);
  return visible[0] ?? views.find((view) => view.undecided.length) ?? views[0];
}

function blockAtCursor(view: FileView): Block | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !sameUri(editor.document.uri, view.uri)) return view.undecided[0];
  return nearestUndecided(view.blocks, editor.selection.active.line + 1);
}
