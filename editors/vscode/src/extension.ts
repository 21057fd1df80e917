// Joins the parts. They draw events and forward choices; the agent is in the server.
import * as vscode from "vscode";
import { manageKeys } from "./apiKeys";
import { ChangeHistory } from "./buffers/changeHistory";
import { serveBuffers } from "./buffers/requests";
import { registerChat } from "./chat/chat";
import { InlineEdits } from "./inlineEdit/inlineEdits";
import { offerInstall } from "./install";
import { serveIntelligence } from "./intelligence/requests";
import { NotebookBuffers } from "./notebooks/notebookBuffers";
import { notify } from "./notifications";
import type { ServerState } from "./protocol";
import { restartServer } from "./restart";
import { registerReviewCommands } from "./review/commands";
import { registerResultReviewCommands } from "./review/resultCommands";
import { ResultReview } from "./review/resultReview";
import { Reviews } from "./review/reviews";
import { TaskChanges } from "./review/taskChanges";
import { Server } from "./server";
import { showStatus } from "./statusBar";
import { registerCommand, subscriptions } from "./subscriptions";
import { NextEdits } from "./suggest/nextEdits";
import { ProjectTasks } from "./tasks/projectTasks";
import { showTaskStatus } from "./tasks/statusItem";
import { watchWorktrees } from "./tasks/worktrees";

let activeServer: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server();
  activeServer = server;
  const history = new ChangeHistory();
  const notebooks = new NotebookBuffers(server);
  const tasks = new ProjectTasks(server);
  const reviews = new Reviews(server, tasks, history, notebooks);
  const resultReview = new ResultReview(server);
  const nextEdits = new NextEdits(server, history);
  new InlineEdits(server);
  serveBuffers(server, history, notebooks);
  serveIntelligence(server);
  registerReviewCommands(reviews);
  registerResultReviewCommands(server, resultReview);
  watchWorktrees(server, context.workspaceState);
  registerChat(context, server, tasks, reviews, resultReview, new TaskChanges(server, notebooks));
  manageKeys(server, context.secrets);
  showStatus(server, (on) => nextEdits.setAutomatic(on));
  showTaskStatus(tasks);
  offerInstall(server);
  server.onState(reportIfDown);
  registerCommand("tenon.restart", () => restartServer(server));
  registerCommand("tenon.showOutput", () => server.output.show());
  registerCommand("tenon.openSettings", () =>
    vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${context.extension.id}`),
  );
  // This comes last, once every part has added its own.
  context.subscriptions.push(
    ...subscriptions,
    server.output,
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("tenon.path")) await server.start();
      else if (change.affectsConfiguration("tenon")) await server.settingsChanged();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.settingsChanged()),
  );
  void server.start();
}

export async function deactivate(): Promise<void> {
  await activeServer?.dispose();
}

async function reportIfDown(state: ServerState): Promise<void> {
  if (state.name !== "down") return;
  const always = { "Try Again": "tenon.restart", Settings: "tenon.openSettings" };
  const actions: Record<string, string> = state.missing
    ? { "Install…": "tenon.install", ...always }
    : { ...always, Output: "tenon.showOutput" };
  const picked = await notify("Error", `Tenon: ${state.problem}`, ...Object.keys(actions));
  const command = picked && actions[picked];
  if (command) await vscode.commands.executeCommand(command);
}
