// How a document stands with its file.
import * as vscode from "vscode";
import { waitUntil } from "../async";
import { notify } from "../notifications";
import { findDocument, isUnsaved } from "./documents";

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
  if (document.uri.scheme !== "file") return undefined;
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
 * Waits until the document holds this text, or the user types. Returns false if neither happens.
 * An extension cannot ask for a reload: VS Code's file watcher does it, as one undo step.
 */
export function waitForReload(document: vscode.TextDocument, text: string): Promise<boolean> {
  const holdsText = (): boolean => document.getText() === withLineEndsOf(document, text);
  return waitUntil(() => holdsText() || isUnsaved(document), RELOAD_WAIT_MS, 10);
}

/**
 * Opens a file that has just come to this name. VS Code keeps a document for minutes after its tab has closed,
 * so it may still hold the text of the file that had the name before, as when a move is undone.
 */
export async function openAsOnDisk(uri: vscode.Uri, encoding: string): Promise<vscode.TextDocument> {
  const kept = findDocument(uri);
  const disk = kept && (await readDisk(kept));
  if (disk && !(await waitForReload(kept, disk.text))) {
    // No watcher has reported the file. A change of encoding makes VS Code read it, too.
    await vscode.workspace.openTextDocument(uri, {
      encoding: encoding === "iso88591" ? "cp437" : "iso88591",
    });
  }
  return vscode.workspace.openTextDocument(uri, { encoding });
}

/** A document has one kind of line end throughout. */
export function withLineEndsOf(document: vscode.TextDocument, text: string): string {
  return text.replace(/\r\n?|\n/g, document.eol === vscode.EndOfLine.CRLF ? "\r\n" : "\n");
}
