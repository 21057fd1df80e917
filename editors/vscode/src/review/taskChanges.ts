// What a task has changed, against the live files.
import { posix } from "node:path";
import * as vscode from "vscode";
import { sameUri } from "../buffers/documents";
import type { NotebookBuffers } from "../notebooks/notebookBuffers";
import { notify } from "../notifications";
import type { ChangedFile } from "../protocol";
import type { Server } from "../server";
import type { ReadOnlyDocuments } from "./readOnlyDocuments";

export async function showChanges(
  server: Server,
  texts: ReadOnlyDocuments,
  notebooks: NotebookBuffers,
  taskId: string,
  uri?: string,
): Promise<void> {
  const all = await server.request("tenon/changes", { taskId, texts: true });
  const files = all.filter((file) => !uri || sameUri(file.uri, uri));
  const [first] = files;
  if (!first)
    return void notify("Information", `Tenon: This task has no changes${uri ? " in that file" : ""}.`);

  function sides(file: ChangedFile): vscode.Uri[] {
    // With any other path, VS Code would show the file as renamed.
    const live = vscode.Uri.parse(file.uri);
    const before = texts.set(texts.uri(live.path, `${taskId}/before`), file.before ?? "");
    // As text, an open notebook would show its file, without the unsaved cells.
    const buffer = notebooks.get(live);
    if (buffer && file.summary !== "deleted")
      return [before, texts.set(texts.uri(live.path, `${taskId}/now`), buffer.text)];
    return [before, file.summary === "deleted" ? texts.uri(live.path, "deleted") : live];
  }

  if (files.length === 1) {
    const title = `${posix.basename(first.path)} (Tenon's changes)`;
    await vscode.commands.executeCommand("vscode.diff", ...sides(first), title);
  } else {
    const rows = files.map((file) => [vscode.Uri.parse(file.uri), ...sides(file)]);
    await vscode.commands.executeCommand("vscode.changes", "Tenon's changes", rows);
  }
}
