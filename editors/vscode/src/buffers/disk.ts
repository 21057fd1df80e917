// How a document stands with its file.
import * as vscode from "vscode";
import { waitUntil } from "../async";
import { notify } from "../notifications";
import { isUnsaved } from "./documents";

export const RELOAD_WAIT_MS = 1500; // VS Code does not watch every folder, and reloads those files when shown.
const warned = new WeakSet<vscode.TextDocument>();

export interface DiskContent {
  bytes: Uint8Array;
  text: string;
  /** VS Code's encoding does not give the bytes back, so a save would destroy some. */
  misread: boolean;
}

/** Reads the document's file. Returns undefined if there is none, or it is not text. */
export async function readDisk(document: vscode.TextDocument): Promise<DiskContent | undefined> {
  if (document.isUntitled) return undefined;
  const options = { encoding: document.encoding };
  try {
    const bytes = await vscode.workspace.fs.readFile(document.uri);
    const text = await vscode.workspace.decode(bytes, options);
    const again = await vscode.workspace.encode(text, options);
    return { bytes, text, misread: text.includes("\ufffd") && Buffer.compare(bytes, again) !== 0 };
  } catch {
    return undefined;
  }
}

export function misreadAdvice(document: vscode.TextDocument): string {
  return (
    `VS Code has read ${vscode.workspace.asRelativePath(document.uri)} in the wrong encoding, ` +
    `and saving it would destroy the characters shown as \ufffd. ` +
    (isUnsaved(document) ? "Copy your unsaved changes and revert the file. Then click" : "Click") +
    " the encoding in the status bar and choose Reopen with Encoding."
  );
}

export function warnOfMisreading(document: vscode.TextDocument): void {
  if (warned.has(document)) return;
  warned.add(document);
  void notify("Warning", `Tenon: ${misreadAdvice(document)}`);
}

/**
 * Waits until the document holds this text, or the user types.
 * An extension cannot ask for a reload: VS Code's file watcher does it, as one undo step.
 */
export async function waitForReload(document: vscode.TextDocument, text: string): Promise<void> {
  const holdsText = (): boolean => document.getText() === withLineEndsOf(document, text);
  await waitUntil(() => holdsText() || isUnsaved(document), RELOAD_WAIT_MS, 10);
}

/** A document has one kind of line end throughout. */
export function withLineEndsOf(document: vscode.TextDocument, text: string): string {
  return text.replace(/\r\n?|\n/g, document.eol === vscode.EndOfLine.CRLF ? "\r\n" : "\n");
}
