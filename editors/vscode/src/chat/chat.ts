import * as vscode from "vscode";
import type { Review } from "../review/review";
import type { Server } from "../server";

export function openChat(
  context: vscode.ExtensionContext,
  server: Server,
  review: Review,
): vscode.Disposable {
  return vscode.Disposable.from();
}
