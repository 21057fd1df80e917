// The chat view's commands, and what it does with the web view's messages.
import { createHash, randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { saveAll } from "../buffers/saving";
import { messageOf, notify } from "../notifications";
import type { SubmitResult } from "../protocol";
import type { ResultReview } from "../review/resultReview";
import type { Reviews } from "../review/reviews";
import type { TaskChanges } from "../review/taskChanges";
import type { Server } from "../server";
import { registerCommand } from "../subscriptions";
import type { ProjectTasks } from "../tasks/projectTasks";
import { showAlerts } from "./alerts";
import { fileAttachments, selectionAttachments } from "./attachments";
import { pickAttachments } from "./attachPicker";
import { Conversation } from "./conversation";
import { DraftStore } from "./draftStore";
import { deleteTask, pickTask, renameTask } from "./history";
import { registerMergeCommands } from "./mergeCommands";
import type { Draft, FromView, ToView } from "./messages";
import { openLink } from "./openLink";
import { pickRewind, showMcp } from "./pickers";
import { pickModel, pickProvider } from "./providerSetup";
import { ChatView } from "./view";

export function registerChat(
  context: vscode.ExtensionContext,
  server: Server,
  tasks: ProjectTasks,
  reviews: Reviews,
  resultReview: ResultReview,
  taskChanges: TaskChanges,
): void {
  const view = new ChatView(context.extensionUri);
  const draftStore = new DraftStore(draftFolder(context));
  const conversation = new Conversation(server, tasks, view, context.workspaceState, draftStore.readDrafts());

  /** The slash commands that the server leaves to the editor. */
  const slashCommands: Record<string, (argument: string) => unknown> = {
    changes: () => vscode.commands.executeCommand("tenon.chat.review"),
    delete: () => deleteTask(server, openTask()),
    diff: () => vscode.commands.executeCommand("tenon.chat.diff"),
    help: showHelp,
    history: () => openFromHistory(),
    mcp: () => vscode.commands.executeCommand("tenon.chat.mcp"),
    model: chooseModel,
    search: openFromHistory,
    setup: () => vscode.commands.executeCommand("tenon.chat.provider"),
    trust: () => showTrustCard(),
  };
  const handles = Object.keys(slashCommands);

  async function send(draft: Draft): Promise<unknown> {
    let submitted: SubmitResult;
    try {
      submitted = await conversation.send(draft, handles);
    } catch (error) {
      return view.post({ type: "sent", error: messageOf(error), attached: false });
    }
    view.post({ type: "sent", error: "", attached: submitted.sent });
    return followUp(submitted);
  }

  /** Sends what a button or a command stands for, and leaves the input alone. */
  async function say(text: string): Promise<unknown> {
    conversation.requireTaskId();
    return followUp(await conversation.send({ text, excerpts: [], images: [], texts: [] }, handles));
  }

  function followUp({ draft, attachments, command, argument }: SubmitResult): unknown {
    if (draft) view.postWhenReady({ type: "takenBack", text: draft, attachments });
    return slashCommands[command]?.(argument);
  }

  /** Another window answered first, so the model never got this reason. */
  function returnReason(taskId: string, reason: string): void {
    view.postWhenReady({ type: "takenBack", text: reason, taskId });
    void notify("Warning", "Tenon: That approval was already settled. Your reason is in the task's input.");
  }

  async function rewind(address?: string): Promise<void> {
    const taskId = conversation.requireTaskId();
    const picked = await pickRewind(conversation.rewindPoints, address);
    // A task that began meanwhile has come to the front.
    if (picked && taskId === conversation.taskId)
      await say(`/rewind ${picked.address} ${picked.keepFiles ? "keep" : ""}`);
  }

  async function showTrustCard(): Promise<void> {
    const status = await conversation.refreshStatus();
    if (status && !status.untrusted) void notify("Information", "Tenon: Nothing here needs your trust.");
    view.postWhenReady({ type: "showTrust" });
    await view.reveal();
  }

  /** If the files have changed since the card was drawn, nothing is trusted and the card shows them anew. */
  async function trust(digest: string): Promise<void> {
    const { trusted, message } = await server.execute("tenon.trust", { digest, taskId: conversation.taskId });
    await conversation.refreshStatus();
    void notify(trusted ? "Information" : "Warning", `Tenon: ${message}`);
    if (!trusted) return;
    await server.request("tenon/status", { connect: true });
    await conversation.refreshStatus();
  }

  async function handleMessage(message: FromView): Promise<unknown> {
    switch (message.type) {
      case "ready":
        view.post({ type: "drafts", drafts: draftStore.readDrafts(), images: draftStore.readImages() });
        return conversation.syncView();
      case "saveDrafts":
        return draftStore.writeDrafts(message.drafts);
      case "saveImages":
        return draftStore.writeImages(message.images);
      case "drafting":
        return conversation.reopening.end();
      case "send":
        return send(message);
      case "say":
        return say(message.text);
      case "decide": {
        const { id, decision, reason, save } = message;
        const taskId = conversation.requireTaskId();
        await saveAll(save);
        const { accepted } = await server.execute("tenon.answer", { id, decision, reason });
        if (!accepted && reason) returnReason(taskId, reason);
        return;
      }
      case "review":
        return reviews.open(message.id, message.path);
      case "reply":
        return server.execute("tenon.answer", { id: message.id, text: message.text });
      case "complete": {
        const { word } = message;
        const offers = await server.request("tenon/complete", { word, handles }).catch(() => []);
        return view.post({ type: "offers", word, offers });
      }
      case "mode":
        return conversation.setMode(message.mode);
      case "worktree":
        return conversation.chooseWorktree(message.on);
      case "show":
        return conversation.show(message.taskId);
      case "diff":
        return taskChanges.show(conversation.requireTaskId(), message.uri);
      case "open":
        return openLink(message.link, conversation.worktree);
      case "rewind":
        return rewind(message.address);
      case "stop":
        return server.execute("tenon.stop", { taskId: conversation.requireTaskId(), id: message.id });
      case "trust":
        return trust(message.digest);
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "run":
        return vscode.commands.executeCommand(message.command);
    }
  }

  async function open(taskId: string | undefined): Promise<void> {
    await Promise.all([conversation.show(taskId), view.focus()]);
  }

  async function showHelp(): Promise<void> {
    view.post({ type: "help", commands: await server.request("tenon/complete", { word: "/", handles }) });
  }

  async function openFromHistory(query?: string): Promise<void> {
    const taskId = await pickTask(server, query);
    if (taskId) await open(taskId);
  }

  function openTask(): { id: string; title: string } {
    const id = conversation.requireTaskId();
    return { id, title: tasks.stateOf(id)?.title ?? "" };
  }

  async function chooseModel(named?: string): Promise<void> {
    const { taskId } = conversation;
    const isSubagent = taskId !== undefined && Boolean(tasks.stateOf(taskId)?.parent);
    await pickModel(server, isSubagent ? undefined : taskId, named);
    await conversation.refreshStatus();
  }

  async function attach(parts: ToView[]): Promise<void> {
    for (const part of parts) view.postWhenReady(part);
    await view.focus();
  }

  showAlerts(server, tasks, reviews, view, open);
  registerMergeCommands(server, tasks, conversation, view);
  server.onFix((taskId) => Promise.all([conversation.show(taskId), view.reveal()]));
  reviews.onLateReason(({ taskId, reason }) => returnReason(taskId, reason));
  view.onMessage((message) =>
    handleMessage(message).catch((error) => view.post({ type: "problem", text: messageOf(error) })),
  );
  registerCommand("tenon.chat.new", () => open(undefined));
  registerCommand("tenon.chat.newInWorktree", () => {
    conversation.chooseWorktree(true);
    return open(undefined);
  });
  registerCommand("tenon.chat.history", () => openFromHistory());
  registerCommand("tenon.chat.rename", () => renameTask(server, openTask()));
  registerCommand("tenon.chat.delete", () => deleteTask(server, openTask()));
  registerCommand("tenon.chat.cancel", () =>
    server.execute("tenon.cancel", { taskId: conversation.requireTaskId() }),
  );
  registerCommand("tenon.chat.undo", () => say("/undo"));
  registerCommand("tenon.chat.redo", () => say("/redo"));
  registerCommand("tenon.chat.rewind", () => rewind());
  registerCommand("tenon.chat.diff", () => taskChanges.show(conversation.requireTaskId()));
  registerCommand("tenon.chat.review", () => resultReview.open(conversation.requireTaskId()));
  registerCommand("tenon.chat.plan", () =>
    Promise.all([conversation.setMode(conversation.mode === "plan" ? "act" : "plan"), view.reveal()]),
  );
  registerCommand("tenon.chat.model", () => chooseModel());
  registerCommand("tenon.chat.provider", () => pickProvider(server));
  registerCommand("tenon.chat.mcp", () =>
    showMcp(server, showTrustCard).then(() => conversation.refreshStatus()),
  );
  registerCommand("tenon.chat.attach", async () => attach(await pickAttachments(server)));
  registerCommand("tenon.chat.trust", showTrustCard);
  registerCommand("tenon.chat.addSelection", () => attach(selectionAttachments()));
  registerCommand("tenon.chat.addFile", async (clicked: unknown, selected: unknown) =>
    attach(await fileAttachments(clicked, selected)),
  );
}

/** This is not `storageUri`, which is another folder for as long as the last window's process lives on. */
function draftFolder({ globalStorageUri, workspaceState }: vscode.ExtensionContext): string {
  const workspace = vscode.workspace.workspaceFile ?? vscode.workspace.workspaceFolders?.[0]?.uri;
  const owner = workspace?.toString() ?? workspaceState.get("chat.window", randomUUID());
  if (!workspace) void workspaceState.update("chat.window", owner);
  const name = createHash("sha256").update(owner).digest("hex").slice(0, 16);
  return vscode.Uri.joinPath(globalStorageUri, "drafts", name).fsPath;
}
