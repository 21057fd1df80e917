// Types a Tab that the key binding took for an offer that was gone. A slow link makes the binding lag.
import * as vscode from "vscode";
import { isUserText } from "../buffers/documents";
import type { ChangeHistory } from "../buffers/changeHistory";
import { applyWhileTyping } from "../buffers/applyEdit";
import { spacesToNextStop } from "./indentation";

/** Types the Tab where it was pressed. VS Code's own command would put it after any later keys. */
export async function typeLateTab(history: ChangeHistory): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !isUserText(editor.document.uri)) return vscode.commands.executeCommand("tab");
  const { document, options, selection } = editor;
  const before = document.lineAt(selection.active).text.slice(0, selection.active.character);
  const text = options.insertSpaces
    ? spacesToNextStop(before, Number(options.tabSize), Number(options.indentSize))
    : "\t";
  const start = document.offsetAt(selection.active);
  // It guards nothing after it, so typing there neither stops it nor moves it.
  const edits = [{ start, end: start, text, from: start, to: start - 1 }];
  await applyWhileTyping(history, document, { version: document.version, edits }, Infinity);
}
