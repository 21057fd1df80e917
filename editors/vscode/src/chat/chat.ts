// The chat view's commands, and what it does with the web view's messages.
import * as vscode from "vscode";
import { saveAll } from "../buffers/saving";
import { command } from "../commands";
import { messageOf, notify } from "../notifications";
import type { SubmitResult, TaskEvent } from "../protocol";
import type { Review } from "../review/review";
import { isReviewable } from "../review/waitingEdit";
import type { Server } from "../server";
import { fileAttachments, selectionAttachments } from "./attachments";
import { Conversation } from "./conversation";
import type { Draft, FromView, ToView } from "./messages";
import { openLink } from "./openLink";
import { pickModel, pickProvider, pickRewind, pickTask, showMcp } from "./pickers";
import { ChatView, VIEW_ID } from "./view";

export function registerChat(
  context: vscode.ExtensionContext,
  server: Server,
  review: Review,
): vscode.Disposable {
  const view = new ChatView(context.extensionUri);
  const conversation = new Conversation(server, view, context.workspaceState);

  /** The slash commands that the server leaves to the editor. */
  const slashCommands: Record<string, (argument: string) => unknown> = {
    diff: () => vscode.commands.executeCommand("tenon.chat.diff"),
    history: () => vscode.commands.executeCommand("tenon.chat.history"),
    mcp: () => vscode.commands.executeCommand("tenon.chat.mcp"),
    model: (name) => pickModel(server, name),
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

  function followUp({ draft, command, argument }: SubmitResult): unknown {
    if (draft) view.post({ type: "takenBack", text: draft });
    return slashCommands[command]?.(argument);
  }

  async function rewind(turn?: number): Promise<void> {
    const taskId = conversation.requireTaskId();
    const picked = await pickRewind(conversation.prompts, turn);
    // A task that began meanwhile has come to the front.
    if (picked && taskId === conversation.taskId) await conversation.rewind(picked.turn, picked.keepFiles);
  }

  async function handleMessage(message: FromView): Promise<unknown> {
    switch (message.type) {
      case "ready":
        return conversation.syncView();
      case "send":
        return send(message);
      case "say":
        return followUp(await conversation.send({ text: message.text, excerpts: [], images: [] }, handles));
      case "decide": {
        const approval = conversation.approvals.get(message.id);
        if (approval && message.save) await saveAll(approval.unsaved);
        return approval && review.answer(approval, message.decision, message.reason);
      }
      case "review": {
        const approval = conversation.approvals.get(message.id);
        return approval && review.open(approval, message);
      }
      case "reply":
        return server.execute("tenon.answer", { id: message.id, text: message.text });
      case "complete": {
        const offers = await server
          .request("tenon/complete", { word: message.word, handles })
          .catch(() => []);
        return view.post({ type: "offers", word: message.word, offers });
      }
      case "mode":
        return conversation.setMode(message.mode);
      case "show":
        return conversation.show(message.taskId);
      case "diff":
        return review.showChanges(conversation.requireTaskId(), message.uri);
      case "open":
        return openLink(message.link);
      case "rewind":
        return rewind(message.turn);
      case "undoAll":
        return conversation.undo(true);
      case "stop":
        return server.execute("tenon.stop", { taskId: conversation.requireTaskId(), id: message.id });
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "run":
        return vscode.commands.executeCommand(message.command);
    }
  }

  async function open(taskId: string | undefined): Promise<void> {
    await Promise.all([conversation.show(taskId), view.focus()]);
  }

  async function attach(parts: ToView[]): Promise<void> {
    for (const part of parts) view.postWhenReady(part);
    await view.focus();
  }

  /** A waiting edit shows in its review. Anything else would wait unseen behind a hidden view. */
  async function notifyIfHidden(event: TaskEvent): Promise<void> {
    const asked =
      (event.type === "question_asked" && event.question) ||
      (event.type === "approval_asked" && !isReviewable(event.approval) && event.approval.title);
    if (!asked || view.visible) return;
    const text = `Tenon is waiting for you: ${asked.slice(0, 200)}`;
    if (await notify("Information", text, "Show")) await open(event.taskId);
  }

  return vscode.Disposable.from(
    conversation,
    vscode.window.registerWebviewViewProvider(VIEW_ID, view, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    view.onMessage((message) =>
      handleMessage(message).catch((error) => view.post({ type: "problem", text: messageOf(error) })),
    ),
    view.onShown(() => conversation.noteSeen()),
    server.onEvent((event) => conversation.handleEvent(event)),
    server.onTaskState((state) => conversation.handleTaskState(state)),
    server.onEvent(notifyIfHidden),
    server.onState((state) => conversation.handleServerState(state)),
    server.onSettings(() => conversation.refreshStatus()),
    command("tenon.chat.new", () => open(undefined)),
    command("tenon.chat.history", async () => {
      const taskId = await pickTask(server);
      if (taskId) await open(taskId);
    }),
    command("tenon.chat.cancel", () => conversation.cancel()),
    command("tenon.chat.undo", () => conversation.undo()),
    command("tenon.chat.redo", () => conversation.redo()),
    command("tenon.chat.rewind", () => rewind()),
    command("tenon.chat.diff", () => review.showChanges(conversation.requireTaskId())),
    command("tenon.chat.plan", () =>
      Promise.all([conversation.setMode(conversation.mode === "plan" ? "act" : "plan"), view.reveal()]),
    ),
    command("tenon.chat.model", () => pickModel(server)),
    command("tenon.chat.provider", () => pickProvider(server)),
    command("tenon.chat.mcp", () => showMcp(server).then(() => conversation.refreshStatus())),
    command("tenon.chat.addSelection", () => attach(selectionAttachments())),
    command("tenon.chat.addFile", async (clicked: unknown, selected: unknown) =>
      attach(await fileAttachments(clicked, selected)),
    ),
  );
}
