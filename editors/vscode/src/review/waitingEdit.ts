// An edit that waits for the user: the server's review of it, and a view of each of its files.
import type * as vscode from "vscode";
import { activeTabUris, isReviewUri } from "../buffers/documents";
import type { AnswerResult, Review, ReviewFile } from "../protocol";
import type { Server } from "../server";
import type { EditableProposals } from "./editableProposals";
import { FileView } from "./fileView";
import type { ReadOnlyDocuments } from "./readOnlyDocuments";

export class WaitingEdit {
  readonly views: FileView[];
  /** Whether the review has been opened without the user asking for it. That happens once. */
  isShown = false;
  private readonly answers: Promise<boolean>[] = [];

  constructor(
    public review: Review,
    readonly server: Server,
    readonly documents: ReadOnlyDocuments,
    readonly proposals: EditableProposals,
  ) {
    this.views = review.files.map((file) => new FileView(this, file));
  }

  get firstUndecided(): FileView | undefined {
    return this.views.find(({ undecided }) => undecided.length) ?? this.views[0];
  }

  /** Whether the user is in a tab that will close with the review. */
  get isFocused(): boolean {
    return activeTabUris().some((uri) => this.owns(uri));
  }

  get isChanged(): boolean {
    return this.views.some((view) => view.isChanged);
  }

  owns(uri: vscode.Uri): boolean {
    return isReviewUri(uri) && uri.query === this.review.id;
  }

  update(review: Review, textOf: (file: ReviewFile) => string | undefined): void {
    this.review = review;
    review.files.forEach((file, index) => this.views[index]?.update(file, textOf(file)));
    // A change's title counts those of all files, so every file is updated first.
    for (const view of this.views) view.draw();
  }

  /** Brings a change into view, in a file that the user can already see if there is one. */
  async offer(options: { mayScroll: boolean }): Promise<void> {
    const view = this.views.find(({ isVisible }) => isVisible) ?? this.firstUndecided;
    await view?.offer(options);
  }

  async sendRevisions(): Promise<void> {
    for (const view of this.views) await view.sendRevision();
  }

  noteAnswer(result: Promise<AnswerResult>): void {
    this.answers.push(result.then(({ accepted }) => accepted).catch(() => false));
  }

  /** Any window may answer, and only the server knows which came first. */
  async wasAnsweredHere(): Promise<boolean> {
    return (await Promise.all(this.answers)).includes(true);
  }

  /** What the user has typed into an edit that they did not get to answer stays open. */
  async close({ answered }: { answered: boolean }): Promise<void> {
    const kept = this.views.filter((view) => !answered && view.isChanged);
    for (const view of this.views) if (!kept.includes(view)) await this.proposals.close(view.editableUri);
    await this.documents.close((uri) => this.owns(uri) && !(uri.fragment && kept.length));
  }
}
