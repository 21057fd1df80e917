// The commands that go through a task's result, and keep, revert or comment on its changes.
import * as vscode from "vscode";
import { Queue } from "../async";
import { activeTabUris, sameUri } from "../buffers/documents";
import { notify } from "../notifications";
import type { Verdict } from "../protocol";
import type { Server } from "../server";
import { registerCommand, subscriptions } from "../subscriptions";
import { linesOf, type Change } from "./changes";
import type { ResultReview } from "./resultReview";

export function registerResultReviewCommands(server: Server, review: ResultReview): void {
  // Of two quick keys, the second must see where the first one has led.
  const steps = new Queue();
  let keysPressed = 0;
  subscriptions.push(
    vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
      if (kind === vscode.TextEditorSelectionChangeKind.Keyboard) keysPressed++;
    }),
  );

  /** Lenses pass their hunk's id. A change that is not at the cursor is only shown, never decided unseen. */
  function onChange(name: string, run: (id: string, change: Change) => Promise<void>): void {
    registerCommand(`tenon.review.${name}`, (hunkId: unknown) =>
      steps.add(async () => {
        const id = review.requireId();
        const isClicked = typeof hunkId === "number";
        const change = isClicked ? review.withId(hunkId) : changeAtCursor(review);
        if (change) await run(id, change);
        else if (!isClicked) await review.show(neighbour(review, "next"));
      }),
    );
  }

  async function decide(
    id: string,
    verdict: Verdict,
    part: { hunk: number } | { path: string },
  ): Promise<void> {
    const keysBefore = keysPressed;
    const { accepted, next } = await server.execute("tenon.decide", { id, verdict, ...part });
    if (!accepted) throw new Error("That review has ended, so nothing was done.");
    // If the user is typing on, their next keys are meant for where the cursor is.
    if (next === null || keysPressed === keysBefore) await review.advance(next);
  }

  async function decideFile(verdict: Verdict): Promise<void> {
    const [change] = review.changesIn(activeTabUris()[0]);
    if (!change) throw new Error("This file has no change to review.");
    await decide(review.requireId(), verdict, { path: change.file.path });
  }

  onChange("keep", (id, { hunk }) => decide(id, "accepted", { hunk: hunk.id }));
  onChange("revert", (id, { hunk }) => decide(id, "rejected", { hunk: hunk.id }));
  registerCommand("tenon.review.keepFile", () => steps.add(() => decideFile("accepted")));
  registerCommand("tenon.review.revertFile", () => steps.add(() => decideFile("rejected")));
  onChange("comment", async (id, { file, hunk }) => {
    const prompt = `What should Tenon do about ${file.path}, line ${hunk.line}?`;
    const text = await vscode.window.showInputBox({
      prompt: prompt.replaceAll("](", "] ("),
      ignoreFocusOut: true,
    });
    if (!text?.trim()) return;
    await server.execute("tenon.comment", { id, hunk: hunk.id, text }).catch((error: Error) => {
      void notify("Error", `Tenon: ${error.message} Your comment was not sent: ${text}`);
    });
  });
  onChange("showRemoved", async (_id, change) => {
    await review.show(change);
    await vscode.commands.executeCommand("editor.action.showHover", { focus: "noAutoFocus" });
  });
  for (const direction of ["next", "previous"] as const)
    registerCommand(`tenon.review.${direction}`, () =>
      steps.add(() => review.show(neighbour(review, direction))),
    );
  registerCommand("tenon.review.bringBack", (hunk: number) =>
    server.execute("tenon.decide", { id: review.requireId(), hunk, verdict: null }),
  );
  registerCommand("tenon.review.close", () => review.close());
}

/** Returns the cursor's line in the active tab, unless that shows no text, as for an image. */
function cursor(): { line: number; lineCount: number } | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !sameUri(activeTabUris()[0], editor.document.uri)) return undefined;
  return { line: editor.selection.active.line, lineCount: editor.document.lineCount };
}

function changeAtCursor(review: ResultReview): Change | undefined {
  const here = review.changesIn(activeTabUris()[0]);
  const place = cursor();
  if (!place) return here[0];
  return here.find((change) => {
    const { first, last } = linesOf(change, place.lineCount);
    return first <= place.line && place.line <= last;
  });
}

/** Returns the change after or before the cursor, across files and around the ends. */
function neighbour(review: ResultReview, direction: "next" | "previous"): Change | undefined {
  const isForward = direction === "next";
  const ordered = isForward ? review.changes : review.changes.toReversed();
  const here = ordered.filter(({ uri }) => sameUri(activeTabUris()[0], uri));
  const place = cursor();
  const ahead = here.find((change) => {
    if (!place) return false;
    const { first, last } = linesOf(change, place.lineCount);
    return isForward ? first > place.line : last < place.line;
  });
  const lastHere = here.at(-1);
  const inNextFile = lastHere && ordered[ordered.indexOf(lastHere) + 1];
  return ahead ?? inNextFile ?? ordered[0];
}
