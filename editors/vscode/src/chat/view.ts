// The side bar's web view: its page, and the messages to and from it.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { subscriptions } from "../subscriptions";
import { isFromView, type FromView, type ToView } from "./messages";

const VIEW_ID = "tenon.chat";
const BATCH_MS = 16;

export class ChatView implements vscode.WebviewViewProvider {
  private readonly messages = new vscode.EventEmitter<FromView>();
  private readonly visibility = new vscode.EventEmitter<void>();
  private view: vscode.WebviewView | undefined;
  private ready = false;
  private batch: ToView[] = [];
  private held: ToView[] = [];
  private waiting = 0;

  readonly onMessage = this.messages.event;
  readonly onVisibility = this.visibility.event;

  constructor(private readonly extension: vscode.Uri) {
    const options = { webviewOptions: { retainContextWhenHidden: true } };
    subscriptions.push(vscode.window.registerWebviewViewProvider(VIEW_ID, this, options));
  }

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const dist = vscode.Uri.joinPath(this.extension, "dist");
    this.view = view;
    this.ready = false;
    view.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [dist] };
    view.webview.html = page(view.webview, dist);
    view.webview.onDidReceiveMessage((message: unknown) => {
      if (!isFromView(message)) return;
      this.ready ||= message.type === "ready";
      this.messages.fire(message);
      for (const held of this.held.splice(0)) this.postWhenReady(held);
    });
    view.onDidChangeVisibility(() => this.visibility.fire());
    view.onDidDispose(() => {
      if (this.view !== view) return;
      this.view = undefined;
      this.ready = false;
      this.visibility.fire();
    });
    this.setBadge(this.waiting);
  }

  /** Drops the message while there is no page, since a new page is told everything afresh. */
  post(message: ToView): void {
    if (!this.ready) return;
    if (!this.batch.length) setTimeout(() => this.flush(), BATCH_MS);
    this.batch.push(message);
  }

  /** Keeps the message until there is a page. */
  postWhenReady(message: ToView): void {
    if (this.ready) this.post(message);
    else this.held.push(message);
  }

  async reveal(): Promise<void> {
    if (!this.visible) await vscode.commands.executeCommand(`${VIEW_ID}.focus`, { preserveFocus: true });
  }

  async focus(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    this.postWhenReady({ type: "focus" });
  }

  setBadge(waiting: number): void {
    this.waiting = waiting;
    const tooltip = waiting ? "Tasks that wait for you, or that ended out of sight" : "";
    if (this.view) this.view.badge = { value: waiting, tooltip };
  }

  private flush(): void {
    const batch = this.batch.splice(0);
    void this.view?.webview.postMessage(batch);
  }
}

function page(webview: vscode.Webview, dist: vscode.Uri): string {
  const nonce = randomUUID();
  const file = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const policy = [
    "default-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src 'nonce-${nonce}'`,
    "font-src data:",
    "img-src data:",
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tenon chat</title>
<link rel="stylesheet" nonce="${nonce}" href="${file("webview.css")}">
</head>
<body><script nonce="${nonce}" src="${file("webview.js")}"></script></body>
</html>`;
}
