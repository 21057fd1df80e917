// Joins the parts. They draw events and forward choices; the agent is in the server.
import * as vscode from "vscode";
import { ChangeHistory } from "./buffers/changeHistory";
import { serveBuffers } from "./buffers/requests";
import { registerChat } from "./chat/chat";
import { command } from "./commands";
import { offerInstall } from "./install";
import { serveIntelligence } from "./intelligence/requests";
import { manageKeys } from "./apiKeys";
import { NotebookBuffers } from "./notebooks/notebookBuffers";
import { notify } from "./notifications";
import { Review } from "./review/review";
import { Server, type ServerState } from "./server";
import { showStatus } from "./statusBar";
import { NextEdits } from "./suggest/nextEdits";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = (running = new Server());
  const history = new ChangeHistory();
  const notebooks = new NotebookBuffers(server);
  const review = new Review(server, notebooks);
  const nextEdits = new NextEdits(server, history);
  context.subscriptions.push(
    server.output,
    history,
    notebooks,
    review,
    nextEdits,
    serveBuffers(server, history, notebooks),
    serveIntelligence(server),
    registerChat(context, server, review),
    manageKeys(server, context.secrets),
    showStatus(server, (on) => nextEdits.setAutomatic(on)),
    offerInstall(server),
    server.onState(report),
    command("tenon.restart", () => server.start()),
    command("tenon.showOutput", () => server.output.show()),
    command("tenon.openSettings", () =>
      vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${context.extension.id}`),
    ),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("tenon.path")) await server.start();
      else if (change.affectsConfiguration("tenon")) await server.settingsChanged();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.settingsChanged()),
  );
  void server.start();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function report(state: ServerState): Promise<void> {
  if (state.name !== "down") return;
  const actions = new Map<string, string>([
    ...(state.missing ? [["Install…", "tenon.install"] as const] : []),
    ["Try Again", "tenon.restart"],
    ["Settings", "tenon.openSettings"],
    ...(state.missing ? [] : [["Output", "tenon.showOutput"] as const]),
  ]);
  const picked = actions.get((await notify("Error", `Tenon: ${state.problem}`, ...actions.keys())) ?? "");
  if (picked) await vscode.commands.executeCommand(picked);
}
