// A box between two lines of a file. It is a comment thread, since no other stable API makes room there.
import * as vscode from "vscode";
import { subscriptions } from "../subscriptions";

let controller: vscode.CommentController | undefined;

export class Inset {
  private thread: vscode.CommentThread | undefined;
  // VS Code redraws a comment in place only while it is the same object.
  private readonly comments: vscode.Comment[] = [];
  private shown = "";

  constructor(private readonly document: vscode.TextDocument) {}

  /**
   * `line` counts from 1, and 0 is the top of the file. `html` is one page or several, in which the caller
   * has escaped any text. Its links can run `commands`, and no others.
   */
  show(line: number, title: string, html: string | string[], commands: string[] = []): void {
    const wanted = JSON.stringify([line, title, html]);
    if (wanted === this.shown) return;
    // VS Code cannot move a thread to or from the top of the file.
    if ((line === 0) !== (this.thread?.range === undefined)) this.dispose();
    this.shown = wanted;
    // At the start of a line that wraps, the box would stand in its middle.
    const end = line > 0 ? this.document.lineAt(line - 1).range.end : undefined;
    const range = end && new vscode.Range(end, end);
    const comments = [html].flat().map((page, index) => {
      const body = new vscode.MarkdownString(page);
      body.supportHtml = true;
      body.isTrusted = { enabledCommands: commands };
      this.comments[index] ??= { author: { name: "" }, body, mode: vscode.CommentMode.Preview };
      return Object.assign(this.comments[index], { body });
    });
    this.thread ??= createThread(this.document.uri, range, comments);
    this.thread.range = range;
    this.thread.label = title;
    this.thread.comments = comments;
  }

  dispose(): void {
    this.thread?.dispose();
    this.thread = undefined;
    this.shown = "";
  }
}

/** A thread begins with its comments, since VS Code gives the focus to the reply box of an empty one. */
function createThread(
  uri: vscode.Uri,
  range: vscode.Range | undefined,
  comments: vscode.Comment[],
): vscode.CommentThread {
  if (!controller) {
    controller = vscode.comments.createCommentController("tenon.insets", "Tenon");
    subscriptions.push(controller);
  }
  // A thread without a range stands above the first line, although this function's type demands one.
  const thread = controller.createCommentThread(uri, range as vscode.Range, comments);
  thread.canReply = false;
  thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
  return thread;
}
