// Hands the tabs of a text file that has moved over to its new name, while the user may be typing in it.
//
// When VS Code moves a file, there is a moment in which keys go nowhere. So both documents are open here for
// a while: the tab switches in one step, and what was typed into the old document follows afterwards.
// The old document is given up only when the new one holds every change of it. Until then the steps repeat.
import { existsSync, unlinkSync } from "node:fs";
import * as vscode from "vscode";
import { waitUntil } from "../async";
import { notify } from "../notifications";
import { openAsOnDisk, readDisk } from "./disk";
import { isUnsaved, tabsOf } from "./documents";
import type { ChangeHistory } from "./changeHistory";
import { EDIT_METADATA } from "./applyEdit";
import { editorOf, openTabsBeside, prepareSwitch, shownTabsOf } from "./tabSwitch";
import { differenceAroundCursor, mergeCopies, mergeTyping, type TextAndCursor } from "./typingMerge";
import { differenceOf, differencesOf, type Splice } from "./splices";

const SAVE_WAIT_MS = 10_000;
const MAX_ROUNDS = 10; // Only a return to the old tab, or a formatter in it, causes another round.

/** The file is already at `target`, and `old` is the document of its former name. */
export async function transferTabs(
  history: ChangeHistory,
  old: vscode.TextDocument,
  target: vscode.Uri,
): Promise<void> {
  const fresh = await openAsOnDisk(target, old.encoding);
  await openTabsBeside(old, target);
  await new Transfer(history, old, fresh).run();
}

class Transfer {
  /** The text from which both documents descend. The new one has every change of the old one up to there. */
  private base: string;
  private hasCopied = false;

  constructor(
    private readonly history: ChangeHistory,
    private readonly old: vscode.TextDocument,
    private readonly fresh: vscode.TextDocument,
  ) {
    this.base = fresh.getText();
  }

  async run(): Promise<void> {
    const { old, fresh } = this;
    for (let round = 0; round < MAX_ROUNDS && (await this.handOver()); round++) {
      if (isOnlyOnDisk(old) && fresh.isDirty && fresh.getText() === old.getText()) await fresh.save();
      if (old.getText() !== this.base || shownTabsOf(old).length) continue;
      if (await this.discardOld()) return;
    }
    warn(old, "Some of your changes are still in its old tab, so copy them from there.");
  }

  /** Copies the old document's changes, switches tabs, and adds the keys that came between the two. */
  private async handOver(): Promise<boolean> {
    const { old, fresh } = this;
    const layout = await vscode.commands.executeCommand("vscode.getEditorLayout");
    for (;;) {
      // Until the user's text is in it, the new document may still be reloaded from its file.
      if (!this.hasCopied && !fresh.isDirty)
        this.base = isUnsaved(old) || isOnlyOnDisk(old) ? fresh.getText() : old.getText();
      const { version } = fresh;
      const freshText = fresh.getText();
      const editor = editorOf(old);
      const merge = (): TextAndCursor | undefined => {
        const cursor = editor ? old.offsetAt(editor.selection.active) : 0;
        return mergeCopies(this.base, { text: old.getText(), cursor }, freshText);
      };

      const copiedText = merge()?.text;
      const position = editor?.selection.active;
      const switchTabs = prepareSwitch(old, fresh.uri, layout);
      if (copiedText === undefined) return false;
      if (!(await setText(fresh, copiedText, old.eol))) {
        if (fresh.version === version) return false;
        continue;
      }
      this.hasCopied = true;
      const copied = { text: copiedText, cursor: position ? fresh.offsetAt(position) : 0 };
      const steps = recordSteps(this.history, fresh, copiedText);
      await switchTabs();

      const late = merge();
      if (!late) return false;
      this.base = old.getText();
      return addLateKeys(fresh, steps, copied, editor ? late : { text: late.text, cursor: 0 });
    }
  }

  /** Closes the old tabs, and returns false instead if the user has gone back and changed the text. */
  private async discardOld(): Promise<boolean> {
    const { old } = this;
    if (isUnsaved(old) || isOnlyOnDisk(old)) {
      // Only a saved document closes without a question. The file that the save makes anew is removed again.
      const outcome = await this.saveOld();
      if (outcome === "changed") return false;
      if (outcome === "failed") {
        warn(old, "Its old tab could not be closed, and may have left a copy.");
        return true;
      }
      unlinkSync(old.uri.fsPath);
    }
    await vscode.window.tabGroups.close(tabsOf(old.uri), true);
    return true;
  }

  private async saveOld(): Promise<"saved" | "changed" | "failed"> {
    const { old } = this;
    // Saves of the user's may still be running. The added space shows when this one, the last, is through.
    if (!(await setText(old, `${this.base} `, old.eol))) return "changed";
    this.base += " ";
    // A formatter may change the text during this save, but keys reach it only while its tab is shown.
    let isTypedIn = old.getText() !== this.base;
    const listener = vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      isTypedIn ||= document === old && contentChanges.length > 0 && shownTabsOf(old).length > 0;
    });
    try {
      await old.save();
      const isOnDisk = async (): Promise<boolean> =>
        (await readDisk(old))?.text === old.getText() && !isUnsaved(old);
      const hasEnded = await waitUntil(async () => isTypedIn || isOnDisk(), SAVE_WAIT_MS);
      if (isTypedIn) return "changed";
      return hasEnded ? "saved" : "failed";
    } finally {
      listener.dispose();
    }
  }
}

/** Tells whether a save since the move has made the old file anew, with text that the new file lacks. */
function isOnlyOnDisk(old: vscode.TextDocument): boolean {
  return !isUnsaved(old) && existsSync(old.uri.fsPath);
}

/** Returns a function that gives all the steps by which the document has come from `text`, however many. */
function recordSteps(history: ChangeHistory, document: vscode.TextDocument, text: string): StepsSoFar {
  const steps = [differencesOf(text, document.getText())];
  let { version } = document;
  return () => {
    const recent = history.since(document, version);
    if (!recent) return undefined;
    steps.push(...recent.map(({ splices }) => splices));
    version = document.version;
    return steps;
  };
}

type StepsSoFar = () => Splice[][] | undefined;

/** Adds the late keys in the first pause of the typing. Returns false if their place is gone by then. */
async function addLateKeys(
  fresh: vscode.TextDocument,
  stepsSoFar: StepsSoFar,
  copied: TextAndCursor,
  late: TextAndCursor,
): Promise<boolean> {
  if (late.text === copied.text && late.cursor === copied.cursor) return true;
  while (!fresh.isClosed) {
    const tried = fresh.version;
    const steps = stepsSoFar();
    const wanted = steps && mergeTyping(copied, late, steps, fresh.getText());
    if (!wanted) return false;
    const { text, cursor } = wanted;
    const isApplied =
      cursor === undefined
        ? await setText(fresh, text, fresh.eol)
        : await setTextAndCursor(fresh, { text, cursor });
    if (isApplied) return true;
    if (fresh.version === tried) return false;
  }
  return false;
}

/**
 * Changes the text and the cursor in one step. Returns false if a key came first.
 * Setting a selection cannot be refused, so it would split the keys that it crosses. A snippet's edit can.
 */
async function setTextAndCursor(document: vscode.TextDocument, wanted: TextAndCursor): Promise<boolean> {
  const { start, end, text } = differenceAroundCursor(document.getText(), wanted);
  const snippet = new vscode.SnippetString()
    .appendText(text.slice(0, wanted.cursor - start))
    .appendTabstop(0)
    .appendText(text.slice(wanted.cursor - start));
  const range = new vscode.Range(document.positionAt(start), document.positionAt(end));
  const replacement = vscode.SnippetTextEdit.replace(range, snippet);
  replacement.keepWhitespace = true;
  const edit = new vscode.WorkspaceEdit();
  edit.set(document.uri, [[replacement, EDIT_METADATA]]);
  return vscode.workspace.applyEdit(edit);
}

/** Replaces the text with the smallest edit. Returns false if a key or a reload came first. */
async function setText(
  document: vscode.TextDocument,
  wanted: string,
  eol: vscode.EndOfLine,
): Promise<boolean> {
  if (document.getText() === wanted) return true;
  const { start, end, text } = differenceOf(document.getText(), wanted);
  const edit = new vscode.WorkspaceEdit();
  const range = new vscode.Range(document.positionAt(start), document.positionAt(end));
  edit.replace(document.uri, range, text, EDIT_METADATA);
  if (document.eol !== eol) edit.set(document.uri, [vscode.TextEdit.setEndOfLine(eol)]);
  return vscode.workspace.applyEdit(edit);
}

function warn(old: vscode.TextDocument, problem: string): void {
  void notify("Warning", `Tenon: ${vscode.workspace.asRelativePath(old.uri)} has moved. ${problem}`);
}
