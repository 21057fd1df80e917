// Shows the reviews of waiting edits in their files, for as long as they wait.
import * as vscode from "vscode";
import { Queue } from "../async";
import type { ChangeHistory } from "../buffers/changeHistory";
import { findDocument, REVIEW_SCHEME } from "../buffers/documents";
import type { NotebookBuffers } from "../notebooks/notebookBuffers";
import { notify } from "../notifications";
import type { AnswerArgument, AnswerResult, Decision, Review, ReviewFile } from "../protocol";
import type { Server } from "../server";
import { subscriptions } from "../subscriptions";
import type { ProjectTasks } from "../tasks/projectTasks";
import { EditableProposals } from "./editableProposals";
import type { FileView } from "./fileView";
import { FocusRestore } from "./focusRestore";
import { Keyboard } from "./keyboard";
import { ReadOnlyDocuments } from "./readOnlyDocuments";
import { WaitingEdit } from "./waitingEdit";

const DRAFT_KEPT =
  "Tenon: Your version stays open, but was not applied. The edit was answered elsewhere or withdrawn.";

export class Reviews {
  /** The edits that wait, by their approval's id, oldest first. */
  private readonly waiting = new Map<string, WaitingEdit>();
  readonly focusRestore = new FocusRestore();
  readonly keyboard = new Keyboard();
  private readonly documents = new ReadOnlyDocuments(REVIEW_SCHEME);
  private readonly proposals = new EditableProposals();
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
    const draw = (): void => this.views.forEach((view) => view.draw());
    subscriptions.push(
      vscode.window.onDidChangeVisibleTextEditors(draw),
      // A stand-in's new text takes a moment to reach its document.
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.uri.scheme === REVIEW_SCHEME) draw();
      }),
    );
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

  /** Takes the user to a file of a waiting edit, or else to its first undecided change. */
  async open(id: string, path?: string): Promise<void> {
    const edit = await this.tabChanges.add(() => this.waiting.get(id));
    await this.enter(edit?.views.find(({ file }) => file.path === path) ?? edit?.firstUndecided);
  }

  /** The user has asked for the review, so its keys are theirs to use. */
  async enter(view: FileView | undefined): Promise<void> {
    if (!view) return;
    if (view.ownText === undefined) this.keyboard.lend();
    await view.enter(view.undecided[0]);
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
    edit.update(review, (file) => this.textOf(file));
    // The edit of a task from another window rearranges no editors until the user opens that task.
    if (edit.isShown || !this.tasks.isFollowed(review.taskId)) return;
    edit.isShown = true;
    this.changeTabs(async () => {
      if (this.waiting.has(review.id)) await edit.offer({ mayScroll: !this.keyboard.isInUse });
    });
  }

  private begin(review: Review): WaitingEdit {
    const edit = new WaitingEdit(review, this.server, this.documents, this.proposals);
    this.waiting.set(review.id, edit);
    this.changeTabs(async () => {
      await Promise.allSettled(edit.views.map((view) => view.load()));
      if (this.waiting.has(review.id)) edit.update(edit.review, (file) => this.textOf(file));
    });
    return edit;
  }

  private end(edit: WaitingEdit): void {
    this.waiting.delete(edit.review.id);
    this.keyboard.giveBack();
    for (const view of edit.views) view.erase();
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
    // VS Code's `resourcePath` is spelled one way in a local window, and the other in a remote one.
    const uris = this.views.map(({ file }) => vscode.Uri.parse(file.uri));
    const paths = uris.flatMap((uri) => [uri.fsPath, uri.path]);
    void vscode.commands.executeCommand("setContext", "tenon.proposedPaths", paths);
    this.tabChanges.add(step).catch((error) => this.server.warn(error));
  }

  /** Returns the text in which the server placed the hunks, since the user may have typed on. */
  private textOf({ uri, version }: ReviewFile): string | undefined {
    const document = findDocument(uri);
    const earlier = document && this.history.textAt(document, version ?? document.version);
    return this.notebooks.get(uri)?.text ?? earlier ?? document?.getText();
  }
}
