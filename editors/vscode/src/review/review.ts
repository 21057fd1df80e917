// Shows waiting edits beside the user's file, and sends the user's answers.
import * as vscode from "vscode";
import { REVIEW_SCHEME, sameUri } from "../buffers/documents";
import type { NotebookBuffers } from "../notebooks/notebookBuffers";
import { messageOf } from "../notifications";
import type { Approval, Decision, TaskEvent } from "../protocol";
import type { Answer, Server } from "../server";
import { withVerdicts } from "./answer";
import { showChanges } from "./taskChanges";
import { EditableProposals } from "./editableProposals";
import { lensesFor } from "./lenses";
import { HunkDecorations } from "./hunkDecorations";
import type { Proposal } from "./proposal";
import { FocusRestore } from "./focusRestore";
import { ReadOnlyDocuments } from "./readOnlyDocuments";
import { verdictCommands } from "./verdicts";
import { isReviewable, WaitingEdit } from "./waitingEdit";

type Changes = readonly vscode.TextDocumentContentChangeEvent[];

export class Review {
  private readonly edits = new Map<string, WaitingEdit>();
  private readonly proposedTexts = new ReadOnlyDocuments(REVIEW_SCHEME);
  private readonly earlierTexts = new ReadOnlyDocuments("tenon-changes");
  private readonly drafts = new EditableProposals();
  private readonly marks = new HunkDecorations((uri) => this.shownAt(uri)?.proposal.drawing());
  private readonly focusRestore = new FocusRestore();
  private readonly lensChanges = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable;
  private queue: Promise<void> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly notebooks: NotebookBuffers,
  ) {
    server.amendAnswer = (answer) => this.withVerdicts(answer);
    this.subscriptions = vscode.Disposable.from(
      this.proposedTexts,
      this.earlierTexts,
      this.drafts,
      this.marks,
      this.focusRestore,
      this.lensChanges,
      server.onEvent((event) => this.handleEvent(event)),
      server.onState(({ name }) => {
        if (name !== "running") this.enqueue(() => this.end([...this.edits.keys()], false));
      }),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) =>
        this.followText(document, contentChanges),
      ),
      vscode.workspace.onDidOpenTextDocument((document) => this.followText(document)),
      notebooks.onDidChange(({ notebook, text }) => this.follow(notebook.uri, () => text)),
      vscode.languages.registerCodeLensProvider(
        { scheme: this.proposedTexts.scheme },
        { onDidChangeCodeLenses: this.lensChanges.event, provideCodeLenses: (shown) => this.lenses(shown) },
      ),
      verdictCommands({
        waiting: () => [...this.edits.values()],
        redraw: (edit, proposal) => this.redraw(edit, proposal),
        change: (edit, proposal) => this.change(edit, proposal),
        answer: async (edit, decision, reason) => {
          // At once, since the user's next keys are meant for their file.
          if (edit.isFocused) await this.focusRestore.restore();
          await this.answer(edit.approval, decision, reason);
        },
      }),
    );
  }

  /** Answers any approval. Hunks that have been rejected stay so. */
  async answer({ id }: Approval, decision: Decision, reason?: string): Promise<void> {
    await this.server.execute("tenon.answer", this.withVerdicts({ id, decision, reason }));
  }

  /** Shows the waiting edit with the focus, to be decided or to be changed. */
  async open(approval: Approval, { change }: { change: boolean }): Promise<void> {
    await this.queue;
    const edit = this.edits.get(approval.id);
    const proposal = edit?.proposals.find((one) => one.undecided.length) ?? edit?.proposals[0];
    if (edit && proposal) await (change ? this.change(edit, proposal) : edit.show(proposal, { focus: true }));
  }

  /** Shows what the task changed in one file, or in all. */
  async showChanges(taskId: string, uri?: string): Promise<void> {
    await showChanges(this.server, this.earlierTexts, this.notebooks, taskId, uri);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private withVerdicts(answer: Answer): Answer {
    const edit = this.edits.get(answer.id);
    return edit ? withVerdicts(answer, edit.proposals, (proposal) => edit.ownText(proposal)) : answer;
  }

  private async change(edit: WaitingEdit, proposal: Proposal): Promise<void> {
    const texts = await this.server.request("tenon/proposal", { id: edit.approval.id });
    const text = texts.find(({ path }) => path === proposal.file.path);
    if (!text) throw new Error("Only an edit that is still waiting can be changed, and a deletion cannot.");
    await edit.change(proposal, text);
  }

  private handleEvent(event: TaskEvent): void {
    if (event.type === "approval_asked" && isReviewable(event.approval))
      this.enqueue(() => this.begin(event.approval));
    else if (event.type === "approval_settled")
      this.enqueue(() => this.end([event.id], event.decision !== "withdrawn"));
  }

  /** An approval can settle, and the next one come, while a tab is still opening. */
  private enqueue(step: () => Promise<void>): void {
    this.queue = this.queue.then(step).catch((error) => this.server.output.error(messageOf(error)));
  }

  private async begin(approval: Approval): Promise<void> {
    const edit = await WaitingEdit.load(approval, this.proposedTexts, this.drafts, this.notebooks);
    this.edits.set(approval.id, edit);
    this.updateMenus();
    if (edit.proposals[0]) await edit.show(edit.proposals[0], { focus: false });
  }

  private async end(ids: string[], answered: boolean): Promise<void> {
    const ended = ids.flatMap((id) => this.edits.get(id) ?? []);
    for (const id of ids) this.edits.delete(id);
    this.updateMenus();
    if (ended.some((edit) => edit.isFocused && (answered || !edit.isChanged)))
      await this.focusRestore.restore();
    for (const edit of ended) await edit.close({ answered });
  }

  private updateMenus(): void {
    const files = Math.max(0, ...[...this.edits.values()].map((edit) => edit.proposals.length));
    void vscode.commands.executeCommand("setContext", "tenon.waitingFiles", files);
  }

  private followText(document: vscode.TextDocument, changes?: Changes): void {
    if (!this.notebooks.get(document.uri)) this.follow(document.uri, () => document.getText(), changes);
  }

  private follow(uri: vscode.Uri, text: () => string, changes?: Changes): void {
    for (const edit of this.edits.values())
      for (const proposal of edit.proposals.filter(({ file }) => sameUri(file.uri, uri))) {
        proposal.follow(text(), changes);
        this.redraw(edit, proposal);
      }
  }

  private redraw(edit: WaitingEdit, proposal: Proposal): void {
    edit.draw(proposal);
    this.marks.paint();
    this.lensChanges.fire();
  }

  private lenses({ uri, lineCount }: vscode.TextDocument): vscode.CodeLens[] {
    const shown = this.shownAt(uri);
    return shown ? lensesFor(shown.edit, shown.proposal, lineCount) : [];
  }

  private shownAt(uri: vscode.Uri): { edit: WaitingEdit; proposal: Proposal } | undefined {
    const edit = [...this.edits.values()].find((one) => one.owns(uri));
    const proposal = edit?.proposalAt(uri);
    return edit && proposal && sameUri(uri, edit.shown(proposal)) ? { edit, proposal } : undefined;
  }
}
