import * as vscode from "vscode";
import type { Server } from "../server";

export function serveBuffers(server: Server): vscode.Disposable {
  server.handle("tenon/sync", async () => null);
  return vscode.Disposable.from();
}
