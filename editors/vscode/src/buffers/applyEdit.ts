// Brings an edit into a buffer in which the user may be typing.
import * as vscode from "vscode";
import { withLineEndsOf } from "./disk";
import { withoutVersionCheck } from "./unversionedEdit";
import type { ChangeHistory } from "./changeHistory";
import {
  invertSplices,
  rebaseEdits,
  offsetsIn,
  applySplices,
  type GuardedEdit,
  type Splice,
} from "./splices";

const TIMEOUT_MS = 2000; // Then the server merges anew, and can be cancelled.
/** Without a label, VS Code trims an edit in a worker after its check, and a key can get in between. */
export const EDIT_METADATA = { label: "Tenon", needsConfirmation: false };

/** Changes, and the version of the document that they count from. */
export interface PendingEdit {
  version: number;
  guardedEdits: GuardedEdit[];
}

/** The same for the document as it is now, or undefined if the user got there first. */
export function rebase(
  history: ChangeHistory,
  document: vscode.TextDocument,
  pending: PendingEdit,
): GuardedEdit[] | undefined {
  const steps = history.since(document, pending.version)?.map(({ splices }) => splices);
  return steps && rebaseEdits(pending.guardedEdits, steps);
}

/** False if the buffer is left without the changes. They are one undo step. */
export async function applyWhileTyping(
  history: ChangeHistory,
  document: vscode.TextDocument,
  pending: PendingEdit,
  deadline = Date.now() + TIMEOUT_MS,
): Promise<boolean> {
  let typing = pending.version !== document.version;
  while (Date.now() < deadline && !document.isClosed) {
    const guardedEdits = rebase(history, document, pending);
    if (!guardedEdits) return false;
    pending = { version: document.version, guardedEdits };
    const edits = guardedEdits.map(({ start, end, text }) =>
      vscode.TextEdit.replace(
        new vscode.Range(document.positionAt(start), document.positionAt(end)),
        withLineEndsOf(document, text),
      ),
    );
    const unversioned = typing ? withoutVersionCheck(document, edits) : undefined;
    if (await send(unversioned ?? { uri: document.uri, edits }))
      return !unversioned || keepIfInPlace(history, document, pending, edits);
    typing = pending.version !== document.version;
    if (!typing && !unversioned) return false;
  }
  return false;
}

function send({ uri, edits }: { uri: vscode.Uri; edits: vscode.TextEdit[] }): Thenable<boolean> {
  const whole = new vscode.WorkspaceEdit();
  for (const { range, newText } of edits) whole.replace(uri, range, newText, EDIT_METADATA);
  return vscode.workspace.applyEdit(whole);
}

/** Guards miss a user who jumps elsewhere and deletes, all within a round trip. The edit is then taken back. */
async function keepIfInPlace(
  history: ChangeHistory,
  document: vscode.TextDocument,
  { version, guardedEdits }: PendingEdit,
  sent: vscode.TextEdit[],
): Promise<boolean> {
  let before = history.textAt(document, version) ?? "";
  let wanted: GuardedEdit[] | undefined = guardedEdits;
  for (const step of history.since(document, version) ?? []) {
    const after = applySplices(before, step.splices);
    const offset = offsetsIn(before);
    const made = sent.map(({ range, newText: text }) => ({
      start: offset(range.start),
      end: offset(range.end),
      text,
    }));
    if (applySplices(before, made) === after) {
      if (wanted && withLineEndsOf(document, applySplices(before, wanted)) === after) return true;
      return revert(history, document, step.to, invertSplices(before, made));
    }
    wanted &&= rebaseEdits(wanted, [step.splices]);
    before = after;
  }
  return false;
}

async function revert(
  history: ChangeHistory,
  document: vscode.TextDocument,
  version: number,
  splices: Splice[],
): Promise<false> {
  // Only typing inside the edit's own text stops this.
  const guardedEdits = splices.map((splice) => ({ ...splice, from: splice.start + 1, to: splice.end - 1 }));
  if (await applyWhileTyping(history, document, { version, guardedEdits }, Infinity)) return false;
  throw new Error(
    "It crossed the user's own change of those lines, and may be misplaced. Read the file again.",
  );
}
