// Shows the reviews of waiting edits beside the user's file, for as long as they wait.
import * as vscode from "vscode";
import { Queue } from "../async";
import type { ChangeHistory } from "../buffers/changeHistory";
import { findDocument, REVIEW_SCHEME, sameUri } from "../buffers/documents";
import type { NotebookBuffers } from "../notebooks/notebookBuffers";
import { notify } from "../notifications";
import type { AnswerArgument, AnswerResult, Decision, Review, ReviewFile } from "../protocol";
import type { Server } from "../server";
import { subscriptions } from "../subscriptions";
import type { ProjectTasks } from "../tasks/projectTasks";
import { EditableProposals } from "./editableProposals";
import type { FileView } from "./fileView";
import { FocusRestore } from "./focusRestore";
import { HunkDecorations } from "./hunkDecorations";
import { lensesFor } from "./lenses";
import { ReadOnlyDocuments } from "./readOnlyDocuments";
import { WaitingEdit } from "./waitingEdit";

const DRAFT_KEPT =
  "Tenon: Your version stays open, but was not applied. The edit was answered elsewhere or withdrawn.";

export class Reviews {
  /** The edits that wait, by their approval's id, oldest first. */
  private readonly waiting = new Map<string, WaitingEdit>();
  readonly focusRestore = new FocusRestore();
  private readonly documents = new ReadOnlyDocuments(REVIEW_SCHEME);
  private readonly proposals = new EditableProposals();
  private readonly decorations = new HunkDecorations((uri) => this.viewAt(uri)?.drawing);
  private readonly lensChanges = new vscode.EventEmitter<void>();
  /** An approval can settle, and the next one come, while a tab is still opening. */
  private readonly tabChanges = new Queue();
  private readonly lateReasons = new vscode.EventEmitter<{ taskId: string; reason: string }>();

  /** The user gave a reason for an edit that had been settled meanwhile. */
  readonly onLateReason = this.lateReasons.event;

  constructor(
    private readonly server: Server,
    private readonly tasks: ProjectTasks,
    private readonly history: ChangeHistory,
    private readonly notebooks: NotebookBuffers,
  ) {
    server.aroundAnswer = (answer, send) => this.sendAnswer(answer, send);
    server.on("tenon/review", (review) => review.kind === "proposal" && this.update(review));
    server.onState(({ name }) => {
      if (name !== "running") this.waiting.forEach((edit) => this.end(edit));
    });
    const lenses: vscode.CodeLensProvider = {
      onDidChangeCodeLenses: this.lensChanges.event,
      provideCodeLenses: ({ uri, lineCount }) => {
        const view = this.viewAt(uri);
        return view && lensesFor(view, lineCount);
      },
    };
    subscriptions.push(vscode.languages.registerCodeLensProvider({ scheme: REVIEW_SCHEME }, lenses));
  }

  get views(): FileView[] {
    return [...this.waiting.values()].flatMap((edit) => edit.views);
  }

  isShown(id: string): boolean {
    return this.waiting.get(id)?.isShown ?? false;
  }

  async answer({ review }: WaitingEdit, decision: Decision, reason?: string): Promise<void> {
    const { accepted } = await this.server.execute("tenon.answer", { id: review.id, decision, reason });
    if (!accepted && reason) this.lateReasons.fire({ taskId: review.taskId, reason });
  }

  /** Shows a waiting edit with the focus, to be decided or to be changed. */
  async open(id: string, { change }: { change: boolean }): Promise<void> {
    const edit = await this.tabChanges.add(() => this.waiting.get(id));
    const view = edit?.views.find(({ undecided }) => undecided.length) ?? edit?.views[0];
    await (change ? view?.change() : view?.show({ focus: true }));
  }

  private async sendAnswer(answer: AnswerArgument, send: () => Promise<AnswerResult>): Promise<AnswerResult> {
    const edit = this.waiting.get(answer.id);
    if (answer.decision !== "reject") await edit?.sendRevisions();
    const result = send();
    edit?.noteAnswer(result);
    return result;
  }

  private update(review: Review): void {
    const known = this.waiting.get(review.id);
    if (review.status !== "waiting") return known && this.end(known);
    const edit = known ?? this.begin(review);
    this.draw(edit, review);
    // The edit of a task from another window rearranges no editors until the user opens that task.
    if (edit.isShown || !this.tasks.isFollowed(review.taskId)) return;
    edit.isShown = true;
    this.changeTabs(async () => edit.views[0]?.show({ focus: false }));
  }

  private begin(review: Review): WaitingEdit {
    const edit = new WaitingEdit(review, this.server, this.documents, this.proposals);
    this.waiting.set(review.id, edit);
    this.changeTabs(async () => {
      // A file that cannot be opened is about to be created.
      await Promise.allSettled(
        review.files.map(({ uri }) => vscode.workspace.openTextDocument(vscode.Uri.parse(uri))),
      );
      this.draw(edit, edit.review);
    });
    return edit;
  }

  private end(edit: WaitingEdit): void {
    this.waiting.delete(edit.review.id);
    this.changeTabs(async () => {
      const answered = await edit.wasAnsweredHere();
      const keepsDraft = !answered && edit.isChanged;
      if (edit.isFocused && !keepsDraft) await this.focusRestore.restore();
      await edit.close({ answered });
      if (keepsDraft) void notify("Warning", DRAFT_KEPT);
    });
  }

  private changeTabs(step: () => Promise<void>): void {
    const fileCounts = [...this.waiting.values()].map((edit) => edit.views.length);
    void vscode.commands.executeCommand("setContext", "tenon.waitingFiles", Math.max(0, ...fileCounts));
    this.tabChanges.add(step).catch((error) => this.server.warn(error));
  }

  private draw(edit: WaitingEdit, review: Review): void {
    edit.draw(review, (file) => this.textOf(file));
    this.decorations.paint();
    this.lensChanges.fire();
  }

  /** Returns the text in which the server placed the hunks, since the user may have typed on. */
  private textOf({ uri, version }: ReviewFile): string | undefined {
    const document = findDocument(uri);
    const earlier = document && this.history.textAt(document, version ?? document.version);
    return this.notebooks.get(uri)?.text ?? earlier ?? document?.getText();
  }

  private viewAt(uri: vscode.Uri): FileView | undefined {
    return this.views.find((view) => sameUri(view.uri, uri));
  }
}
