// One file of a waiting edit on the screen: its hunks, or the user's own version beside the old text.
import { posix } from "node:path";
import * as vscode from "vscode";
import { allTabs, PROPOSAL_SCHEME, sameUri, tabsOf, urisOf } from "../buffers/documents";
import type { DecideResult, ReviewFile, ReviewHunk, Verdict } from "../protocol";
import { drawHunks, type Drawing } from "./drawing";
import type { WaitingEdit } from "./waitingEdit";

export class FileView {
  /** The read-only document with the hunks. */
  readonly uri: vscode.Uri;
  /** The user's own version, once they have asked to change the proposal. */
  readonly editableUri: vscode.Uri;
  private readonly originalUri: vscode.Uri;
  drawing: Drawing = { text: "", blocks: [] };
  private fileText = "";
  /** The user's own version as it was last sent or rejected. */
  private handledText: string | undefined;

  constructor(
    readonly edit: WaitingEdit,
    private file: ReviewFile,
  ) {
    this.uri = edit.documents.uri(file.path, edit.review.id);
    this.editableUri = this.uri.with({ scheme: PROPOSAL_SCHEME });
    this.originalUri = this.uri.with({ fragment: "old" });
  }

  get undecided(): ReviewHunk[] {
    return this.file.hunks.filter((hunk) => !hunk.verdict);
  }

  get ownText(): string | undefined {
    return this.edit.proposals.text(this.editableUri);
  }

  get isChanged(): boolean {
    return this.edit.proposals.isChanged(this.editableUri);
  }

  /** Returns whether the URI is that of the file itself, its review or the user's own version of it. */
  isFor(uri: vscode.Uri): boolean {
    return [this.file.uri, this.uri, this.editableUri].some((own) => sameUri(own, uri));
  }

  /** VS Code closes a document that has no tab after a while, and its last text then stays. */
  draw(file: ReviewFile, fileText = this.fileText): void {
    this.file = file;
    this.fileText = fileText;
    this.drawing = drawHunks(fileText, file.hunks);
    this.edit.documents.set(this.uri, this.drawing.text);
  }

  /** Opens beside the active editor, since the user may be typing there. */
  async show({ focus, hunk = this.undecided[0] }: { focus: boolean; hunk?: ReviewHunk }): Promise<void> {
    const { activeTabGroup } = vscode.window.tabGroups;
    const freeColumn = activeTabGroup.tabs.length ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
    const reviewTab = allTabs().find((tab) => urisOf(tab).some((uri) => this.edit.owns(uri)));
    const options = {
      viewColumn: reviewTab?.group.viewColumn ?? freeColumn,
      preserveFocus: !focus,
      preview: false,
      selection: hunk && this.startOf(hunk),
    };
    if (this.ownText === undefined) {
      const title = this.title(this.file.kind === "delete" ? "deletion" : "edit");
      await vscode.commands.executeCommand("vscode.open", this.uri, options, title);
    } else {
      const title = this.title("edit, yours to change");
      await vscode.commands.executeCommand("vscode.diff", this.originalUri, this.editableUri, title, options);
    }
  }

  /** Puts the cursor on a hunk, wherever the review is visible. */
  reveal(hunk: ReviewHunk): void {
    for (const editor of vscode.window.visibleTextEditors) {
      if (!sameUri(editor.document.uri, this.uri)) continue;
      editor.selection = this.startOf(hunk);
      editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
  }

  /** Opens the proposed text for editing, in place of the hunks. */
  async change(): Promise<void> {
    const { server, review, documents, proposals } = this.edit;
    if (this.ownText === undefined) {
      const texts = await server.request("tenon/proposal", { id: review.id });
      const text = texts.find(({ path }) => path === this.file.path);
      if (!text) throw new Error("Only an edit that is still waiting can be changed, and a deletion cannot.");
      proposals.begin(this.editableUri, text.after);
      documents.set(this.originalUri, text.before ?? "");
      // A revision clears the verdicts, so that rejecting the file from here leaves no hunk accepted.
      if (this.file.hunks.some(({ verdict }) => verdict === "accepted")) await this.sendRevision();
    }
    await this.show({ focus: true });
    await vscode.window.tabGroups.close(tabsOf(this.uri), true);
  }

  /** Decides a hunk, or else the file. The user's own version is always decided as a whole. */
  async decide(verdict: Verdict, hunk?: ReviewHunk): Promise<DecideResult> {
    this.handledText = verdict === "rejected" ? this.ownText : undefined;
    await this.edit.sendRevisions();
    const part = hunk && this.ownText === undefined ? { hunk: hunk.id } : { path: this.file.path };
    // The server holds its answer, since the user may have a warning to confirm first.
    return this.edit.server.execute("tenon.decide", {
      id: this.edit.review.id,
      verdict,
      hold: true,
      ...part,
    });
  }

  async sendRevision(): Promise<void> {
    const text = this.ownText;
    if (text === undefined || text === this.handledText) return;
    await this.edit.server.execute("tenon.revise", { id: this.edit.review.id, path: this.file.path, text });
    this.handledText = text;
  }

  private startOf(hunk: ReviewHunk): vscode.Selection {
    const block = this.drawing.blocks.find((drawn) => drawn.hunk.id === hunk.id);
    const line = block && this.ownText === undefined ? block.start : hunk.line - 1;
    return new vscode.Selection(line, 0, line, 0);
  }

  private title(kind: string): string {
    const { views } = this.edit;
    const which = views.length > 1 ? ` ${views.indexOf(this) + 1}/${views.length}` : "";
    return `${posix.basename(this.file.path)} (Tenon's ${kind}${which})`;
  }
}
