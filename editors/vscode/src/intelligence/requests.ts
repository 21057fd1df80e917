import * as vscode from "vscode";
import type { Server } from "../server";

export function serveIntelligence(server: Server): vscode.Disposable {
  server.handle("tenon/diagnose", async () => ({ served: false }));
  return vscode.Disposable.from();
}
