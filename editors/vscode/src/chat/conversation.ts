// The task that the view shows: keeps the page in step with the server, and acts on that task.
import type * as vscode from "vscode";
import { messageOf, notify } from "../notifications";
import type { Event, Mode, Roster, ServerState, StatusResult } from "../protocol";
import type { SubmitResult, TaskEvent, TaskState } from "../protocol";
import type { Server } from "../server";
import type { ProjectTasks } from "../tasks/projectTasks";
import type { Draft, SavedDrafts, ToView } from "./messages";
import type { RewindPoint } from "./pickers";
import { Reopening } from "./reopening";
import type { ChatView } from "./view";

const CHANGES_PAUSE_MS = 200;

export class Conversation {
  mode: Mode;
  rewindPoints: RewindPoint[] = [];
  readonly reopening = new Reopening();

  /** Whether the next task gets a worktree. */
  private wantsWorktree = false;
  private readonly knownTaskIds = new Set<string>();
  /** While a change of mode is on its way, an older state must not take it back. */
  private switching = 0;
  private state: TaskState | undefined;
  private turnCount = 0;
  /** The task that the server was last told is in view. */
  private viewedTaskId: string | undefined;
  private drawn: Promise<void> = Promise.resolve();
  private awaitedReports = 0;
  private changesTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    private readonly tasks: ProjectTasks,
    private readonly view: ChatView,
    private readonly storage: vscode.Memento,
    drafts: SavedDrafts,
  ) {
    // VS Code may not have stored the last change of task before a reload, but the draft knows its own.
    if (drafts.text) tasks.openTaskId = drafts.taskId || undefined;
    else tasks.openTaskId = storage.get("chat.task");
    this.mode = storage.get("chat.mode", "act");
    if (this.taskId) this.knownTaskIds.add(this.taskId);
    server.on("tenon/event", (event) => this.handleEvent(event));
    server.on("tenon/state", (state) => this.handleTaskState(state));
    server.on("tenon/roster", (roster) => this.handleRoster(roster));
    server.onState((state) => this.handleServerState(state));
    server.onSettings(() => this.refreshStatus());
    tasks.onUnmerged(() => this.showRoster());
    view.onVisibility(() => this.reportViewing());
  }

  get taskId(): string | undefined {
    return this.tasks.openTaskId;
  }

  /** The folder of the task's worktree, or an empty string. */
  get worktree(): string {
    return this.state?.worktree ?? "";
  }

  /** Tells a new page everything. */
  syncView(): void {
    this.view.post({ type: "task", taskId: this.taskId });
    this.view.post({ type: "mode", mode: this.mode });
    this.chooseWorktree(this.wantsWorktree);
    this.handleServerState(this.server.state);
  }

  /** Shows a task. Without an id, the next message starts one. A running turn goes on out of sight. */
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

  chooseWorktree(on: boolean): void {
    this.wantsWorktree = on;
    this.view.post({ type: "worktree", on });
  }

  /** Sends a message or a slash command. */
  async send({ text, excerpts, images, texts }: Draft, handles: string[]): Promise<SubmitResult> {
    const { taskId, mode } = this;
    const worktree = this.wantsWorktree && !taskId;
    const given = {
      taskId,
      prompt: text.trim(),
      selections: excerpts,
      images,
      texts,
      mode,
      worktree,
      handles,
    };
    const submitted = await this.awaitReport(this.server.execute("tenon.input", given));
    if (worktree && submitted.sent) this.chooseWorktree(false);
    else if (submitted.worktree) this.chooseWorktree(true);
    if (submitted.mode) this.showMode(submitted.mode);
    if (!submitted.taskId && taskId) this.switchTo(undefined);
    else if (submitted.taskId && submitted.taskId !== taskId && this.taskId === taskId)
      await this.show(submitted.taskId);
    // The button already shows a mere change of mode.
    const onlyChangedMode = submitted.mode && !submitted.draft;
    if (submitted.context) await this.showInChat({ type: "context", report: submitted.context });
    else if (submitted.notice && !onlyChangedMode) await this.showNotice(submitted.notice, submitted.ok);
    return submitted;
  }

  /** Waits for a command whose report the chat will show. A merge's notice would only repeat it. */
  async awaitReport<Report>(command: Promise<Report>): Promise<Report> {
    this.awaitedReports++;
    return command.finally(() => this.awaitedReports--);
  }

  /** Shows a report in its task's chat, or as a notification if the user has gone to another task. */
  async showReport(taskId: string, text: string, ok: boolean): Promise<void> {
    if (taskId === this.taskId) await this.showNotice(text, ok);
    else void notify(ok ? "Information" : "Warning", `Tenon: ${text}`);
  }

  requireTaskId(): string {
    if (!this.taskId) throw new Error("No task is open. Start one, or pick one from the history.");
    return this.taskId;
  }

  async refreshStatus(): Promise<StatusResult | undefined> {
    const taskId = this.taskId;
    // Settings that cannot be read are reported by the next turn.
    const status = await this.server.request("tenon/status", { taskId }).catch(() => undefined);
    if (status && taskId === this.taskId) this.view.post({ type: "status", status });
    return status;
  }

  private handleRoster(roster: Roster): void {
    const taskId = this.taskId ? undefined : this.reopening.choose(roster);
    if (taskId) void this.show(taskId);
    this.showRoster();
  }

  private handleServerState(state: ServerState): void {
    this.view.post({ type: "server", state });
    this.reportViewing();
    if (state.name !== "running") return;
    void this.redraw();
    void this.refreshStatus();
  }

  private handleEvent(event: TaskEvent): void {
    // A task begun anywhere in this window, such as by a code action, comes to the front. No other does.
    const state = this.tasks.stateOf(event.taskId);
    if (event.type === "turn_started" && state?.mine && !this.knownTaskIds.has(event.taskId)) {
      this.switchTo(event.taskId);
      this.handleTaskState(state);
      void this.view.reveal();
    }
    if (event.type === "deleted") {
      if (event.taskId === this.taskId) this.switchTo(undefined);
      return this.view.postWhenReady({ type: "deleted", taskId: event.taskId });
    }
    if (event.taskId !== this.taskId) {
      if (event.type === "message_returned") this.view.postWhenReady({ ...event, type: "takenBack" });
      return;
    }
    if (event.type === "outdated") return void this.redraw();
    if (event.type === "notice" && event.topic === "merge" && this.awaitedReports) return;
    this.view.post({ type: "event", event });
    if (event.type === "turn_ended") void this.refreshStatus();
    if (event.type === "notice" && event.topic === "untrusted") void this.refreshStatus();
    if (event.type === "tool_finished" && event.diff) this.refreshChanges();
    if (event.type === "history") {
      this.listRewindPoints(event.events);
      this.handleTaskState(event.state);
      this.refreshChanges();
    } else this.addRewindPoint(event);
  }

  private listRewindPoints(events: Event[]): void {
    this.rewindPoints = [];
    this.turnCount = 0;
    for (const event of events) this.addRewindPoint(event);
  }

  private addRewindPoint(event: Event): void {
    if (event.type === "turn_started")
      this.rewindPoints.push({ address: String(++this.turnCount), text: event.prompt });
    else if (event.type === "user_said" && event.queued)
      this.rewindPoints.push({ address: `m${event.queued}`, text: event.text });
  }

  private handleTaskState(state: TaskState): void {
    if (state.taskId !== this.taskId) return;
    if (state.model !== this.state?.model) void this.refreshStatus();
    this.state = state;
    this.view.post({ type: "state", state });
    if (state.parent) this.showRoster();
    if (!this.switching && !state.parent) this.showMode(state.mode);
    if (!state.running) this.refreshChanges();
  }

  private switchTo(taskId: string | undefined): void {
    this.reopening.end();
    this.tasks.openTaskId = taskId;
    this.state = undefined;
    this.listRewindPoints([]);
    if (taskId) this.knownTaskIds.add(taskId);
    void this.storage.update("chat.task", taskId);
    this.view.post({ type: "task", taskId });
    if (!taskId) void this.refreshStatus(); // For a task, its state brings that about.
    this.reportViewing();
  }

  private reportViewing(): void {
    const taskId = this.view.visible ? this.taskId : undefined;
    const left = this.viewedTaskId === taskId ? undefined : this.viewedTaskId;
    // If that turn's end is crossing this message, the user has not seen it.
    const leftRunning = left !== undefined && this.tasks.stateOf(left)?.running === true;
    this.viewedTaskId = taskId;
    void this.server.notify("tenon/viewing", { taskId: taskId ?? null, leftRunning });
    this.showRoster();
  }

  private showRoster(): void {
    const { roster, unmerged } = this.tasks;
    this.view.post({
      type: "others",
      // A subagent's view has its own way back, and shows what its task waits for.
      tasks: roster.filter(({ taskId }) => taskId !== this.taskId && taskId !== this.state?.parent),
      unmerged: unmerged.filter(({ id }) => id !== this.taskId),
    });
    this.view.setBadge(roster.filter(({ status }) => status !== "running").length);
  }

  private showMode(mode: Mode): void {
    if (mode === this.mode) return;
    this.mode = mode;
    void this.storage.update("chat.mode", mode);
    this.view.post({ type: "mode", mode });
  }

  /** Draws the task anew, or switches to `fallback` if it cannot be shown. */
  private redraw(fallback?: string): Promise<void> {
    this.drawn = this.askForHistory(fallback);
    return this.drawn;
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

  private async showNotice(text: string, ok: boolean): Promise<void> {
    const level = ok ? "info" : "warning";
    await this.showInChat({ type: "event", event: { type: "notice", text, level, topic: null } });
  }

  private async showInChat(message: ToView): Promise<void> {
    await this.drawn; // A redraw would wipe it.
    this.view.postWhenReady(message);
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
      this.server.warn(error);
    }
  }
}
