// A box between two lines of a file. It is a comment thread, since no other stable API makes room there.
import * as vscode from "vscode";
import { subscriptions } from "../subscriptions";

let controller: vscode.CommentController | undefined;

export class Inset {
  private thread: vscode.CommentThread | undefined;
  // VS Code redraws a comment in place only while it is the same object.
  private readonly comment: vscode.Comment = {
    author: { name: "" },
    body: "",
    mode: vscode.CommentMode.Preview,
  };
  private shown = "";

  constructor(private readonly uri: vscode.Uri) {}

  /** `line` counts from 1, and 0 is the top of the file. The caller escapes any text in `html`. */
  show(line: number, title: string, html: string): void {
    const wanted = JSON.stringify([line, title, html]);
    if (wanted === this.shown) return;
    this.shown = wanted;
    const range = line > 0 ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
    const body = new vscode.MarkdownString(html);
    body.supportHtml = true;
    this.comment.body = body;
    this.thread ??= createThread(this.uri, range);
    this.thread.range = range;
    this.thread.label = title;
    this.thread.comments = [this.comment];
  }

  dispose(): void {
    this.thread?.dispose();
    this.thread = undefined;
    this.shown = "";
  }
}

function createThread(uri: vscode.Uri, range: vscode.Range | undefined): vscode.CommentThread {
  if (!controller) {
    controller = vscode.comments.createCommentController("tenon.insets", "Tenon");
    subscriptions.push(controller);
  }
  // A thread without a range stands above the first line, although this function's type demands one.
  const thread = controller.createCommentThread(uri, range as vscode.Range, []);
  thread.canReply = false;
  thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
  return thread;
}
