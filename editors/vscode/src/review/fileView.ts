// One file of a waiting edit on the screen: its changes in place, or the user's own version of them.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { findDocument, PROPOSAL_SCHEME, sameUri, tabsOf } from "../buffers/documents";
import { InPlaceDiff } from "../diff/inPlaceDiff";
import { lineStyle, MINUS, PLUS } from "../diff/styles";
import type { DecideResult, ProposedText, ReviewFile, Verdict } from "../protocol";
import type { Block } from "./blocks";
import { withButtons } from "./buttons";
import { isNotebook, layOut, type Layout } from "./layout";
import type { WaitingEdit } from "./waitingEdit";

const STAND_IN_TITLES = { edit: "edit", create: "new file", delete: "deletion" };

export class FileView {
  /** Names this view in the arguments of its buttons. */
  readonly id = randomUUID();
  /** The user's own version, once they have asked to change the proposal. */
  readonly editableUri: vscode.Uri;
  private readonly originalUri: vscode.Uri;
  /** A read-only document, for a notebook and for a file that comes, goes or cannot be opened. */
  private readonly standInUri: vscode.Uri;
  private hasStandIn: boolean;
  private readonly diff = new InPlaceDiff();
  private readonly wholeFile: vscode.TextEditorDecorationType;
  private layout: Layout = { text: "", blocks: [] };
  private fileText = "";
  /** The user's own version as it was last sent or rejected. */
  private handledText: string | undefined;

  constructor(
    readonly edit: WaitingEdit,
    public file: ReviewFile,
  ) {
    const uri = edit.documents.uri(file.path, edit.review.id);
    this.editableUri = uri.with({ scheme: PROPOSAL_SCHEME });
    this.originalUri = uri.with({ fragment: "old" });
    // Under a notebook's own name, VS Code would try to read the listing of its cells as JSON.
    this.standInUri = isNotebook(file) ? uri.with({ path: `${uri.path}.cells` }) : uri;
    this.hasStandIn = file.kind !== "edit" || isNotebook(file);
    this.wholeFile = file.kind === "delete" ? lineStyle("removed", MINUS) : lineStyle("inserted", PLUS);
  }

  /** The document in which the changes are drawn. */
  get uri(): vscode.Uri {
    return this.hasStandIn ? this.standInUri : vscode.Uri.parse(this.file.uri);
  }

  get blocks(): Block[] {
    return this.layout.blocks;
  }

  get undecided(): Block[] {
    return this.blocks.filter((block) => !block.verdict);
  }

  get ownText(): string | undefined {
    return this.edit.proposals.text(this.editableUri);
  }

  get isChanged(): boolean {
    return this.edit.proposals.isChanged(this.editableUri);
  }

  get isVisible(): boolean {
    return this.editors.length > 0;
  }

  private get editors(): vscode.TextEditor[] {
    return vscode.window.visibleTextEditors.filter(({ document }) => sameUri(document.uri, this.uri));
  }

  /** Returns whether the URI is that of the file itself, its stand-in or the user's own version of it. */
  isFor(uri: vscode.Uri): boolean {
    return [this.file.uri, this.standInUri, this.editableUri].some((own) => sameUri(own, uri));
  }

  /** Reads the file. If VS Code takes it for binary, the server's text stands in for it. */
  async load(): Promise<void> {
    if (this.file.kind !== "edit") return;
    try {
      await vscode.workspace.openTextDocument(vscode.Uri.parse(this.file.uri));
    } catch {
      this.hasStandIn = true;
      this.fileText = (await this.proposedText())?.before ?? "";
    }
  }

  /** VS Code closes a document that has no tab after a while, and its last text then stays. */
  update(file: ReviewFile, fileText = this.fileText): void {
    this.file = file;
    this.fileText = fileText;
    this.layout = layOut(file, fileText);
    if (this.hasStandIn) this.edit.documents.set(this.standInUri, this.layout.text);
  }

  draw(): void {
    const document = findDocument(this.uri);
    if (!document) return;
    const blocks = this.ownText === undefined ? this.blocks : [];
    this.diff.draw(
      document,
      blocks.map((block) => withButtons(this, block)),
    );
    if (this.file.kind === "edit") return;
    const lines =
      this.blocks[0]?.verdict === "rejected" ? [] : [new vscode.Range(0, 0, document.lineCount, 0)];
    for (const editor of this.editors) editor.setDecorations(this.wholeFile, lines);
  }

  erase(): void {
    this.diff.dispose();
    this.wholeFile.dispose();
  }

  /** Brings the file into view, but leaves the focus, the cursor and the active editor to the user. */
  async offer({ mayScroll }: { mayScroll: boolean }, block = this.undecided[0]): Promise<void> {
    if (!this.isVisible) {
      const hasEditor = vscode.window.tabGroups.activeTabGroup.tabs.length > 0;
      const viewColumn = hasEditor ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
      await this.open({ viewColumn, preserveFocus: true, selection: block && startOf(block) });
    } else if (mayScroll && block) {
      this.scrollTo(block);
    }
  }

  /** Takes the user to the file, and puts the cursor on the block if there is one. */
  async enter(block?: Block): Promise<void> {
    const { activeTextEditor } = vscode.window;
    const editor = this.editors.find((visible) => visible === activeTextEditor) ?? this.editors[0];
    await this.open({ viewColumn: editor?.viewColumn, selection: block && startOf(block) });
    if (block) this.scrollTo(block);
  }

  /** Shows a block's old lines and the line below its new ones, as far as they fit. */
  scrollTo({ line, lineCount }: Block): void {
    const range = new vscode.Range(Math.max(line - 2, 0), 0, line - 1 + lineCount, 0);
    for (const editor of this.editors)
      editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  /** Opens the proposed text for editing, in place of the changes. */
  async change(): Promise<void> {
    const { documents, proposals } = this.edit;
    const isFirstTime = this.ownText === undefined;
    if (isFirstTime) {
      const text = await this.proposedText();
      if (!text) throw new Error("Only an edit that is still waiting can be changed, and a deletion cannot.");
      proposals.begin(this.editableUri, text.after);
      documents.set(this.originalUri, text.before ?? "");
      // A revision clears the verdicts, so that rejecting the file from here leaves no hunk accepted.
      if (this.file.hunks.some(({ verdict }) => verdict === "accepted")) await this.sendRevision();
    }
    // Given no place, VS Code moves the cursor once it has the diff, when the user may be typing already.
    await this.enter(isFirstTime ? this.blocks[0] : undefined);
    this.draw();
    await vscode.window.tabGroups.close(tabsOf(this.standInUri), true);
  }

  /** Decides a block, or else the file. The user's own version is always decided as a whole. */
  async decide(verdict: Verdict, block?: Block): Promise<DecideResult> {
    this.handledText = verdict === "rejected" ? this.ownText : undefined;
    await this.edit.sendRevisions();
    const { server, review } = this.edit;
    // The server holds its answer, since the user may have a warning to confirm first.
    const argument = { id: review.id, verdict, hold: true };
    if (!block || this.ownText !== undefined)
      return server.execute("tenon.decide", { ...argument, path: this.file.path });
    let result: DecideResult = { accepted: false, next: null };
    for (const hunk of block.hunkIds) result = await server.execute("tenon.decide", { ...argument, hunk });
    return result;
  }

  async sendRevision(): Promise<void> {
    const text = this.ownText;
    if (text === undefined || text === this.handledText) return;
    await this.edit.server.execute("tenon.revise", { id: this.edit.review.id, path: this.file.path, text });
    this.handledText = text;
  }

  private async proposedText(): Promise<ProposedText | undefined> {
    const texts = await this.edit.server.request("tenon/proposal", { id: this.edit.review.id });
    return texts.find(({ path }) => path === this.file.path);
  }

  private async open(options: vscode.TextDocumentShowOptions): Promise<void> {
    const { path, kind } = this.file;
    const pinned = { ...options, preview: false };
    if (this.ownText !== undefined) {
      const title = `${path} (Tenon's edit, yours to change)`;
      await vscode.commands.executeCommand("vscode.diff", this.originalUri, this.editableUri, title, pinned);
    } else if (this.hasStandIn) {
      const title = `${path} (Tenon's ${STAND_IN_TITLES[kind]})`;
      await this.setLanguage();
      await vscode.commands.executeCommand("vscode.open", this.standInUri, pinned, title);
    } else {
      // The next review takes this tab's place, unless the user has made it their own.
      await vscode.window.showTextDocument(this.uri, { ...options, preview: true });
    }
  }

  private async setLanguage(): Promise<void> {
    const { language } = this.layout;
    if (!language || !(await vscode.languages.getLanguages()).includes(language)) return;
    const document = await vscode.workspace.openTextDocument(this.standInUri);
    await vscode.languages.setTextDocumentLanguage(document, language);
  }
}

function startOf({ line }: Block): vscode.Range {
  return new vscode.Range(line - 1, 0, line - 1, 0);
}
