// Turns a selection or a file into part of the message being written.
import { posix } from "node:path";
import * as vscode from "vscode";
import type { ImageArgument } from "../protocol";
import { checkImageSize, type ToView } from "./messages";

const MAX_SELECTION_LENGTH = 200_000; // characters
const IMAGE_TYPE_BY_EXTENSION: Record<string, ImageArgument["mediaType"]> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

export function hasSelection(): boolean {
  return vscode.window.activeTextEditor?.selections.some((range) => !range.isEmpty) ?? false;
}

export function selectionAttachments(): ToView[] {
  const editor = vscode.window.activeTextEditor;
  const ranges = editor?.selections.filter((range) => !range.isEmpty) ?? [];
  if (!editor || !ranges.length) throw new Error("Select some text in an editor first.");
  return ranges.map((range) => excerpt(editor.document, range));
}

/** The explorer gives the clicked file and all the selected ones; the palette gives nothing. */
export async function fileAttachments(clicked: unknown, selected: unknown): Promise<ToView[]> {
  const active = vscode.window.activeTextEditor?.document.uri;
  const given: unknown[] = Array.isArray(selected) && selected.length ? selected : [clicked ?? active];
  const uris = given.filter((uri) => uri instanceof vscode.Uri);
  if (!uris.length) throw new Error("Open a file first, or pick one in the explorer.");
  return Promise.all(uris.map(attachmentOf));
}

export async function attachmentOf(uri: vscode.Uri): Promise<ToView> {
  const mediaType = IMAGE_TYPE_BY_EXTENSION[posix.extname(uri.path).toLowerCase()];
  if (mediaType) {
    checkImageSize(posix.basename(uri.path), (await vscode.workspace.fs.stat(uri)).size);
    const data = Buffer.from(await vscode.workspace.fs.readFile(uri)).toString("base64");
    return { type: "image", image: { mediaType, data } };
  }
  if (uri.scheme !== "file") {
    const document = await vscode.workspace.openTextDocument(uri);
    return excerpt(document, document.validateRange(new vscode.Range(0, 0, document.lineCount, 0)));
  }
  const isFolder = (await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory;
  const name = nameOf(uri) + (isFolder ? "/" : "");
  return { type: "mention", text: /[\s@`]/.test(name) ? `@"${name}"` : `@${name}` };
}

/** The text is taken now, since the lines may move before the message is sent. */
function excerpt(document: vscode.TextDocument, range: vscode.Range): ToView {
  const text = document.getText(range);
  if (text.length > MAX_SELECTION_LENGTH)
    throw new Error("The selection has over 200,000 characters. Select less, or add the file instead.");
  const first = range.start.line + 1;
  const last = Math.max(first, range.end.line + (range.end.character ? 1 : 0));
  const label = `${nameOf(document.uri)}:${first}${last > first ? `-${last}` : ""}`;
  const uri = document.uri.toString();
  return { type: "excerpt", excerpt: { label, uri, firstLine: first, lastLine: last, text } };
}

/** With several folders, only a whole path is sure to name the same file in any task. */
function nameOf(uri: vscode.Uri): string {
  return vscode.workspace.workspaceFolders?.length === 1 ? vscode.workspace.asRelativePath(uri) : uri.fsPath;
}
