// Asks for the next edit after one of the user's, and acts on the keys for its offer.
import * as vscode from "vscode";
import { isUserText } from "../buffers/documents";
import type { ChangeHistory } from "../buffers/changeHistory";
import { registerCommand, subscriptions } from "../subscriptions";
import type { Server } from "../server";
import { GhostTextTracker } from "./ghostText";
import { typeLateTab } from "./lateTab";
import { Offer } from "./offer";
import { OfferView } from "./offerView";

const PAUSE_MS = 400; // longer than one between two keys of a word
const NOTICE_MS = 4000;

/** From the pause before a request until its offer goes. */
interface NextEditRequest {
  document: vscode.TextDocument;
  version: number;
  manual: boolean;
  cancellation: vscode.CancellationTokenSource;
  timer?: NodeJS.Timeout;
  offer?: Offer;
}

export class NextEdits {
  private readonly view = new OfferView();
  private readonly ghostText = new GhostTextTracker();
  private automatic = false;
  private request: NextEditRequest | undefined;
  private acting = false; // A jump or an acceptance is on its way.

  constructor(
    private readonly server: Server,
    private readonly history: ChangeHistory,
  ) {
    server.watchGhostText = (request) => void this.ghostText.watch(request);
    registerCommand("tenon.nextEdit.show", () => this.askManually());
    registerCommand("tenon.nextEdit.accept", () => this.advance());
    registerCommand("tenon.nextEdit.dismiss", () => this.dismiss());
    registerCommand("tenon.nextEdit.tab", () => this.tab());
    registerCommand("tenon.nextEdit.listClosed", () => this.ghostText.listClosed());
    server.onState(() => this.end());
    this.ghostText.onChange(() => this.draw());
    subscriptions.push(
      vscode.workspace.onDidChangeTextDocument((event) => this.changed(event)),
      vscode.workspace.onDidCloseTextDocument(() => this.draw()),
      vscode.window.onDidChangeActiveTextEditor(() => this.draw()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
      vscode.window.onDidChangeTextEditorSelection(() => this.draw()),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.draw()),
    );
  }

  /** Follows the switch for suggestions as you type. */
  setAutomatic(on: boolean): void {
    this.automatic = on;
    if (!on && !this.request?.manual) this.end();
  }

  private changed(event: vscode.TextDocumentChangeEvent): void {
    if (!this.automatic || !isTyping(event)) return this.draw();
    const request = this.begin(event.document, { manual: false });
    request.timer = setTimeout(() => void this.askQuietly(request, { invited: false }), PAUSE_MS);
  }

  private async askManually(): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    if (!document || !isUserText(document.uri)) throw new Error("Open a file first.");
    const request = this.begin(document, { manual: true });
    await this.ghostText.hide(); // It would keep Tab from the offer.
    const progress = { location: vscode.ProgressLocation.Window, title: "Tenon: looking for the next edit" };
    await vscode.window.withProgress(progress, () => this.ask(request, { invited: true }));
    if (this.request === request && !request.offer)
      vscode.window.setStatusBarMessage("Tenon has no next edit to offer.", NOTICE_MS);
  }

  private async askQuietly(request: NextEditRequest, options: { invited: boolean }): Promise<void> {
    await this.ask(request, options).catch((error) => this.server.warn(error));
  }

  /** `invited` means that the request follows a key that was meant for offers. */
  private async ask(request: NextEditRequest, { invited }: { invited: boolean }): Promise<void> {
    const { document, cancellation } = request;
    const editor = vscode.window.activeTextEditor;
    if (this.request !== request || editor?.document !== document) return;
    const cursor = editor.selection.active;
    const params = {
      textDocument: { uri: document.uri.toString() },
      position: { line: cursor.line, character: cursor.character },
      automatic: !request.manual,
    };
    try {
      let { edits } = await this.server.request("tenon/nextEdit", params, cancellation.token);
      const best = edits[0]?.textDocument;
      if (best?.version === null) {
        // Once the closed file is loaded, the server can tie the edit to a version of its text.
        await vscode.workspace.openTextDocument(vscode.Uri.parse(best.uri));
        ({ edits } = await this.server.request("tenon/nextEdit", params, cancellation.token));
      }
      request.offer = Offer.first(edits);
    } catch (error) {
      if (this.request === request) throw error;
    }
    if (invited) request.offer?.invite(document, cursor);
    this.draw();
  }

  private async tab(): Promise<void> {
    if (this.acting && this.request?.offer) return; // pressed twice for one step
    const shown = this.shown();
    if (shown?.offer.takesTab(shown.editor)) await this.advance();
    else await typeLateTab(this.history);
  }

  /** Accepts the offer if the user can see all of it, and otherwise goes there. */
  private async advance(): Promise<void> {
    const shown = this.shown();
    if (!shown || this.acting) return;
    const { offer, editor, manual } = shown;
    this.acting = true;
    try {
      if (!offer.isSeenIn(editor)) {
        await offer.jump(editor);
        if (offer.note && this.request?.offer === offer) this.end();
      } else if (await offer.accept(editor)) {
        void this.askQuietly(this.begin(offer.document, { manual }), { invited: true });
      }
    } finally {
      this.acting = false;
      this.draw();
    }
  }

  private async dismiss(): Promise<void> {
    const id = this.request?.offer?.id;
    this.end();
    if (id) await this.server.notify("tenon/dismissEdit", { id });
  }

  private begin(document: vscode.TextDocument, { manual }: { manual: boolean }): NextEditRequest {
    this.end();
    const cancellation = new vscode.CancellationTokenSource();
    this.request = { document, version: document.version, manual, cancellation };
    return this.request;
  }

  private end(): void {
    clearTimeout(this.request?.timer);
    this.request?.cancellation.cancel();
    this.request = undefined;
    this.view.hide();
  }

  private shown(): { offer: Offer; editor: vscode.TextEditor; manual: boolean } | undefined {
    const { request } = this;
    const editor = vscode.window.activeTextEditor;
    if (!request?.offer || !editor) return undefined;
    const ghostText = this.ghostText.stateIn(editor);
    // An offer on the screen stays until ghost text is there, or a Tab meant for it would indent.
    if (ghostText === "there" || (ghostText === "coming" && !this.view.isShowing)) return undefined;
    return { offer: request.offer, editor, manual: request.manual };
  }

  private draw(): void {
    if (this.request && isOver(this.request)) return this.end();
    if (this.acting) return; // Between two files no editor is active, and Tab would indent in the second.
    const shown = this.shown();
    if (shown) this.view.show(shown.offer, shown.editor, this.ghostText.isListOpenIn(shown.editor));
    else this.view.hide();
  }
}

/** A request is over once its text has changed, or the user has gone to an unrelated file. */
function isOver({ document, version, offer }: NextEditRequest): boolean {
  const active = vscode.window.activeTextEditor?.document;
  if (active && active !== document && active !== offer?.document) return true;
  return document.version !== version || offer?.isCurrent === false;
}

/** Typing is a change at the cursor. One elsewhere is the agent's or a formatter's, and an undo is none. */
function isTyping({ document, contentChanges, reason }: vscode.TextDocumentChangeEvent): boolean {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document !== document || !isUserText(document.uri) || reason !== undefined) return false;
  const { line } = editor.selection.active;
  return contentChanges.some(({ range }) => range.start.line - 1 <= line && line <= range.end.line + 1);
}
