// Shows what a task has changed, against the live files.
import { posix } from "node:path";
import * as vscode from "vscode";
import { sameUri } from "../buffers/documents";
import type { NotebookBuffers } from "../notebooks/notebookBuffers";
import { notify } from "../notifications";
import type { ChangedFile } from "../protocol";
import type { Server } from "../server";
import { ReadOnlyDocuments } from "./readOnlyDocuments";

export class TaskChanges {
  private readonly documents = new ReadOnlyDocuments("tenon-changes");

  constructor(
    private readonly server: Server,
    private readonly notebooks: NotebookBuffers,
  ) {}

  /** Opens a diff of one file, or of all. */
  async show(taskId: string, uri?: string): Promise<void> {
    const all = await this.server.request("tenon/changes", { taskId, texts: true });
    const files = all.filter((file) => !uri || sameUri(file.uri, uri));
    const [first] = files;
    if (!first) {
      void notify("Information", `Tenon: This task has no changes${uri ? " in that file" : ""}.`);
    } else if (files.length === 1) {
      const title = `${posix.basename(first.path)} (Tenon's changes)`;
      await vscode.commands.executeCommand("vscode.diff", ...this.sides(taskId, first), title);
    } else {
      const rows = files.map((file) => [vscode.Uri.parse(file.uri), ...this.sides(taskId, file)]);
      await vscode.commands.executeCommand("vscode.changes", "Tenon's changes", rows);
    }
  }

  private sides(taskId: string, file: ChangedFile): [before: vscode.Uri, after: vscode.Uri] {
    const { documents } = this;
    // With any other path, VS Code would show the file as renamed.
    const live = vscode.Uri.parse(file.uri);
    const before = documents.set(documents.uri(live.path, `${taskId}/before`), file.before ?? "");
    if (file.kind === "deleted") return [before, documents.uri(live.path, "deleted")];
    // As text, an open notebook would show its file, without the unsaved cells.
    const notebook = this.notebooks.get(live);
    return [
      before,
      notebook ? documents.set(documents.uri(live.path, `${taskId}/now`), notebook.text) : live,
    ];
  }
}
