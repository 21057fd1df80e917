// The task that the view shows: keeps the page in step with the server, and acts on that task.
import * as vscode from "vscode";
import { messageOf, notify } from "../notifications";
import type { Approval, Mode, SubmitResult, TaskEvent, TaskState, UndoReport } from "../protocol";
import type { Server, ServerState } from "../server";
import type { Draft } from "./messages";
import { Roster } from "./roster";
import type { ChatView } from "./view";

const CHANGES_PAUSE_MS = 200;

export class Conversation {
  /** Those that wait, in any task. */
  readonly approvals = new Map<string, Approval>();
  taskId: string | undefined;
  mode: Mode;
  /** The message that began each turn. */
  prompts: string[] = [];

  private readonly knownTaskIds = new Set<string>();
  private readonly roster = new Roster();
  /** A state that was on its way must not take back the user's choice. */
  private switching = 0;
  private state: TaskState | undefined;
  private drawn: Promise<void> = Promise.resolve();
  private changesTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    private readonly view: ChatView,
    private readonly storage: vscode.Memento,
  ) {
    this.taskId = storage.get("chat.task");
    this.mode = storage.get("chat.mode", "act");
    if (this.taskId) this.knownTaskIds.add(this.taskId);
  }

  /** Tells a new page everything. */
  syncView(): void {
    this.view.post({ type: "mode", mode: this.mode });
    this.handleServerState(this.server.state);
    this.noteSeen();
  }

  noteSeen(): void {
    if (this.taskId && this.view.visible) this.roster.seen(this.taskId);
    this.postTurns();
  }

  handleServerState(state: ServerState): void {
    this.view.post({
      type: "server",
      state: state.name,
      problem: state.name === "down" ? state.problem : "",
      missing: state.name === "down" && state.missing === true,
    });
    if (state.name === "running") {
      void this.redraw();
      void this.refreshStatus();
    } else {
      this.roster.stop();
      this.approvals.clear();
    }
    this.postTurns();
  }

  handleEvent(event: TaskEvent): void {
    // A task begun anywhere in this window, such as by a code action, comes to the front.
    if (event.type === "turn_started" && !this.knownTaskIds.has(event.taskId)) {
      this.switchTo(event.taskId);
      void this.view.reveal();
    } else if (event.type === "approval_asked") this.approvals.set(event.approval.id, event.approval);
    else if (event.type === "approval_settled") this.approvals.delete(event.id);
    else if (event.type === "turn_ended" && !["done", "cancelled"].includes(event.outcome))
      void this.noteFailure(event.taskId);
    if (event.taskId !== this.taskId) return;
    if (event.type === "outdated") return void this.redraw();
    this.view.post({ type: "event", event });
    const edited = event.type === "tool_finished" && event.diff !== "";
    if (event.type === "history") {
      this.prompts = event.events.flatMap((one) => (one.type === "turn_started" ? [one.prompt] : []));
      this.handleTaskState(event.state);
    } else if (event.type === "turn_started") this.prompts.push(event.prompt);
    if (edited || event.type === "history") this.refreshChanges();
    if (event.type === "turn_ended") void this.refreshStatus();
  }

  handleTaskState(state: TaskState): void {
    this.roster.take(state);
    this.postTurns();
    if (state.taskId !== this.taskId) return;
    this.state = state;
    this.view.post({ type: "state", state });
    if (!this.switching && !state.parent) this.showMode(state.mode);
    if (!state.running) this.refreshChanges();
  }

  /** Without an id, the next message starts a task. A running turn goes on out of sight. */
  async show(taskId: string | undefined): Promise<void> {
    const before = this.taskId;
    this.switchTo(taskId);
    await this.redraw(before === taskId ? undefined : before);
  }

  async setMode(mode: Mode): Promise<void> {
    this.showMode(mode);
    if (!this.taskId || this.state?.parent) return;
    this.switching++;
    await this.server.execute("tenon.mode", { taskId: this.taskId, mode }).finally(() => this.switching--);
  }

  /** A message or a slash command. */
  async send({ text, excerpts, images }: Draft, handles: string[]): Promise<SubmitResult> {
    const { taskId, mode } = this;
    const given = { taskId, prompt: text.trim(), selections: excerpts, images, mode, handles };
    const submitted = await this.server.execute("tenon.input", given);
    if (submitted.mode) this.showMode(submitted.mode);
    if (!submitted.taskId && taskId) this.switchTo(undefined);
    else if (!submitted.sent && submitted.taskId && submitted.taskId !== taskId)
      await this.show(submitted.taskId);
    // The button already shows a mere change of mode.
    const onlyChangedMode = submitted.mode && !submitted.draft;
    if (submitted.notice && !onlyChangedMode) await this.showNotice(submitted.notice, submitted.ok);
    return submitted;
  }

  async cancel(): Promise<void> {
    await this.server.execute("tenon.cancel", { taskId: this.requireTaskId() });
  }

  async undo(all = false): Promise<void> {
    await this.report(await this.server.execute("tenon.undo", { taskId: this.requireTaskId(), all }));
  }

  async redo(): Promise<void> {
    await this.report(await this.server.execute("tenon.redo", { taskId: this.requireTaskId() }));
  }

  async rewind(turn: number, keepFiles: boolean): Promise<void> {
    const report = await this.server.execute("tenon.rewind", {
      taskId: this.requireTaskId(),
      turn,
      keepFiles,
    });
    this.showMode(report.mode);
    this.view.postWhenReady({ type: "takenBack", text: report.prompt });
    await this.report(report);
  }

  requireTaskId(): string {
    if (!this.taskId) throw new Error("No task is open. Start one, or pick one from the history.");
    return this.taskId;
  }

  async refreshStatus(): Promise<void> {
    // Settings that cannot be read are reported by the next turn.
    const status = await this.server.request("tenon/status", {}).catch(() => undefined);
    if (status) this.view.post({ type: "status", status });
  }

  dispose(): void {
    clearTimeout(this.changesTimer);
  }

  private switchTo(taskId: string | undefined): void {
    this.taskId = taskId;
    this.state = undefined;
    this.prompts = [];
    if (taskId) this.knownTaskIds.add(taskId);
    void this.storage.update("chat.task", taskId);
    this.view.post({ type: "clear" });
    this.noteSeen();
  }

  private async noteFailure(taskId: string): Promise<void> {
    const title = this.roster.failed(taskId);
    this.noteSeen();
    if (title === undefined || this.view.visible) return;
    if (await notify("Warning", `A task of Tenon's failed: ${title}`, "Show"))
      await Promise.all([this.show(taskId), this.view.focus()]);
  }

  private showMode(mode: Mode): void {
    if (mode === this.mode) return;
    this.mode = mode;
    void this.storage.update("chat.mode", mode);
    this.view.post({ type: "mode", mode });
  }

  /** Turns to `fallback` if the task cannot be shown. */
  private redraw(fallback?: string): Promise<void> {
    return (this.drawn = this.askForHistory(fallback));
  }

  private async askForHistory(fallback: string | undefined): Promise<void> {
    const taskId = this.taskId;
    if (!taskId) return;
    try {
      await this.server.request("tenon/history", { taskId });
    } catch (error) {
      if (taskId !== this.taskId || this.server.state.name !== "running") return;
      // Its log is gone or damaged, or it is a subagent that has yet to start.
      this.switchTo(fallback);
      await this.askForHistory(undefined);
      this.view.post({ type: "problem", text: messageOf(error) });
    }
  }

  private report({ message, complete }: UndoReport): Promise<void> {
    return this.showNotice(message, complete);
  }

  private async showNotice(text: string, ok: boolean): Promise<void> {
    await this.drawn; // A redraw would wipe the notice.
    this.view.postWhenReady({
      type: "event",
      event: { type: "notice", text, level: ok ? "info" : "warning" },
    });
    await this.view.reveal();
  }

  private refreshChanges(): void {
    clearTimeout(this.changesTimer);
    this.changesTimer = setTimeout(() => void this.postChanges(), CHANGES_PAUSE_MS);
  }

  private async postChanges(): Promise<void> {
    const taskId = this.taskId;
    if (!taskId || this.state?.parent) return;
    try {
      const changed = await this.server.request("tenon/changes", { taskId });
      const files = changed.map(({ path, uri, summary }) => ({ path, uri, summary }));
      if (taskId === this.taskId) this.view.post({ type: "changes", files });
    } catch (error) {
      this.server.output.warn(messageOf(error));
    }
  }

  private postTurns(): void {
    const all = this.roster.list();
    this.view.post({ type: "others", tasks: all.filter(({ taskId }) => taskId !== this.taskId) });
    this.view.setBadge(all.filter(({ status }) => status !== "running").length);
  }
}
