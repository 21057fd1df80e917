// What the user does with a task's result: merge it, discard it or commit it.
import * as vscode from "vscode";
import { messageOf } from "../notifications";
import type { MergeArgument, MergeReport } from "../protocol";
import type { Server } from "../server";
import { registerCommand } from "../subscriptions";
import type { ProjectTasks } from "../tasks/projectTasks";
import { saveWorktree } from "../tasks/worktrees";
import type { Conversation } from "./conversation";
import type { ChatView } from "./view";

export function registerMergeCommands(
  server: Server,
  tasks: ProjectTasks,
  conversation: Conversation,
  view: ChatView,
): void {
  /** A merge or a draft can take a while, and a second click meanwhile must not start another. */
  const running = new Set<string>();

  function on(name: string, run: (taskId: string) => Promise<unknown>): void {
    registerCommand(`tenon.chat.${name}`, async () => {
      const taskId = conversation.requireTaskId();
      if (running.has(taskId)) return;
      running.add(taskId);
      await run(taskId).finally(() => running.delete(taskId));
    });
  }

  async function execute(
    command: "tenon.merge" | "tenon.discard",
    taskId: string,
    options: MergeArgument = {},
  ): Promise<MergeReport> {
    // The server takes unsaved text too, so a save that fails only leaves a tab open.
    await saveWorktree(tasks.stateOf(taskId)?.worktree).catch((error) => server.warn(error));
    const request = server.execute(command, { taskId, ...options });
    const result = await withProgress(conversation.awaitReport(request));
    await conversation.showReport(taskId, result.message, result.complete || result.prompt !== "");
    return result;
  }

  on("merge", async (taskId) => {
    const { doubtful } = await execute("tenon.merge", taskId);
    if (!doubtful.length) return;
    const question =
      "Merge these protected files too? They can hold secrets, run programs or give Tenon more rights.";
    if (
      await vscode.window.showWarningMessage(question, { modal: true, detail: doubtful.join("\n") }, "Merge")
    )
      await execute("tenon.merge", taskId, { protected: true });
  });
  on("resolve", (taskId) => execute("tenon.merge", taskId, { resolve: true }));
  on("discard", async (taskId) => {
    const question = "Discard this task's worktree, with all of its unmerged work?";
    const options = { modal: true, detail: tasks.stateOf(taskId)?.title };
    if (await vscode.window.showWarningMessage(question, options, "Discard"))
      await execute("tenon.discard", taskId);
  });
  on("commit", async (taskId) => {
    const draft = await withProgress(server.execute("tenon.commit", { taskId }));
    if (!draft.files.length) return conversation.showReport(taskId, draft.report, false);
    view.postWhenReady({ type: "commitDraft", taskId, message: draft.message, report: draft.report });
    await view.reveal();
  });

  async function commit(taskId: string, message: string): Promise<void> {
    const { committed, report } = await withProgress(
      server.execute("tenon.commit", { taskId, message }),
    ).catch((error) => ({ committed: false, report: messageOf(error) }));
    view.postWhenReady({ type: "commitEnded", taskId, error: committed ? "" : report });
    if (committed) await conversation.showReport(taskId, report, true);
  }

  view.onMessage((sent) => sent.type === "commit" && commit(sent.taskId, sent.message));
}

async function withProgress<Result>(request: Promise<Result>): Promise<Result> {
  return vscode.window.withProgress({ location: { viewId: "tenon.chat" } }, () => request);
}
