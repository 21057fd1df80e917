// The review of a task's result, in the files themselves. The server says where each hunk is now.
import * as vscode from "vscode";
import { activeTabUris, sameUri } from "../buffers/documents";
import { notify } from "../notifications";
import type { Review, ReviewFile, ReviewHunk } from "../protocol";
import type { Server } from "../server";
import { subscriptions } from "../subscriptions";
import type { Change } from "./changes";
import { resultLenses } from "./lenses";
import { ReadOnlyDocuments } from "./readOnlyDocuments";
import { ResultDecorations } from "./resultDecorations";

const DELETED_SCHEME = "tenon-deleted";

export class ResultReview {
  /** The undecided hunks of all files, in order. */
  changes: Change[] = [];
  private reverted: Change[] = [];
  private review: Review | undefined;
  private readonly deletedFiles = new ReadOnlyDocuments(DELETED_SCHEME);
  private readonly decorations = new ResultDecorations((uri) => this.changesIn(uri));
  private readonly lensChanges = new vscode.EventEmitter<void>();

  constructor(private readonly server: Server) {
    server.on("tenon/review", (review) => {
      if (review.kind !== "result") return;
      this.draw(review.status === "waiting" ? review : undefined);
      // A discard or an undo has left nothing to review.
      if (this.review && !review.files.length && !review.running)
        this.close().catch((error) => server.warn(error));
    });
    server.onState(({ name }) => name !== "running" && this.draw(undefined));
    const lenses: vscode.CodeLensProvider = {
      onDidChangeCodeLenses: this.lensChanges.event,
      provideCodeLenses: ({ uri, lineCount }) => resultLenses(this.changes, this.reverted, uri, lineCount),
    };
    const selector = [{ scheme: "file" }, { scheme: DELETED_SCHEME }];
    subscriptions.push(vscode.languages.registerCodeLensProvider(selector, lenses));
  }

  /** A window shows one review at a time, since two tasks can have changed the same lines. */
  async open(taskId: string): Promise<void> {
    if (this.review && this.review.taskId !== taskId) await this.close();
    const { next } = await this.server.execute("tenon.review", { taskId });
    await this.advance(next);
  }

  async close(): Promise<void> {
    await this.server.execute("tenon.closeReview", { id: this.requireId() });
  }

  requireId(): string {
    if (!this.review) throw new Error("No review of a task's changes is open.");
    return this.review.id;
  }

  withId(hunkId: number): Change | undefined {
    return this.changes.find(({ hunk }) => hunk.id === hunkId);
  }

  /** Goes to a hunk. Without one the review ends, unless the user may yet want to bring a change back. */
  async advance(hunkId: number | null): Promise<void> {
    if (hunkId !== null) return this.show(this.withId(hunkId));
    if (!this.reverted.length) {
      void notify("Information", "Tenon: You have kept every change.");
      return this.close();
    }
    void notify("Information", "Tenon: You have reviewed every change.", "End the Review").then(
      (picked) => picked && vscode.commands.executeCommand("tenon.review.close"),
    );
  }

  changesIn(uri: vscode.Uri | undefined): Change[] {
    return this.changes.filter((change) => sameUri(uri, change.uri));
  }

  /** Opens a change's file, with the cursor on it. Nothing is selected, so a key replaces no text. */
  async show(change: Change | undefined): Promise<void> {
    if (!change) return;
    const line = change.hunk.line - 1;
    const selection = new vscode.Range(line, 0, line, 0);
    const [active] = activeTabUris();
    const elsewhere = vscode.window.visibleTextEditors.find(({ document }) =>
      sameUri(document.uri, change.uri),
    );
    const viewColumn = sameUri(active, change.uri) ? undefined : elsewhere?.viewColumn;
    const title = change.file.kind === "delete" ? `${change.file.path} (deleted)` : undefined;
    await vscode.commands.executeCommand("vscode.open", change.uri, { selection, viewColumn }, title);
  }

  private draw(review: Review | undefined): void {
    this.review = review;
    const all = (review?.files ?? []).flatMap((file) =>
      file.hunks.map((hunk) => ({ file, hunk, uri: this.uriOf(file, hunk) })),
    );
    this.changes = all.filter(({ hunk }) => !hunk.verdict);
    this.reverted = all.filter(({ hunk }) => hunk.verdict === "rejected");
    // VS Code's `resourcePath` is spelled one way in a local window, and the other in a remote one.
    const paths = new Set(this.changes.flatMap(({ uri }) => [uri.fsPath, uri.path]));
    void vscode.commands.executeCommand("setContext", "tenon.reviewedPaths", [...paths]);
    void vscode.commands.executeCommand("setContext", "tenon.reviewing", review !== undefined);
    void this.deletedFiles.close((uri) => !this.changesIn(uri).length);
    this.decorations.paint();
    this.lensChanges.fire();
  }

  /** A deleted file cannot be opened, so its old lines are shown in a read-only document. */
  private uriOf(file: ReviewFile, hunk: ReviewHunk): vscode.Uri {
    const uri = vscode.Uri.parse(file.uri);
    if (file.kind !== "delete" || hunk.verdict) return uri;
    return this.deletedFiles.set(this.deletedFiles.uri(uri.path, "deleted"), hunk.removed.join("\n"));
  }
}
