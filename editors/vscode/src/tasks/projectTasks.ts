// What the server has said of the project's tasks, wherever they were begun.
import * as vscode from "vscode";
import type { RosterEntry, TaskState, TaskSummary } from "../protocol";
import type { Server } from "../server";

export class ProjectTasks {
  /** The tasks that run, wait for the user, or have ended unseen. */
  roster: RosterEntry[] = [];
  /** The tasks whose worktrees hold work that is not merged yet. */
  unmerged: TaskSummary[] = [];
  /** The task that is open in the chat, even if the chat is hidden. */
  openTaskId: string | undefined;
  /** Whether turns go on after this window has closed. They do not where no shared server could start. */
  outlivesWindow = false;
  private readonly states = new Map<string, TaskState>();
  private readonly changes = new vscode.EventEmitter<void>();
  private readonly unmergedChanges = new vscode.EventEmitter<void>();

  readonly onChange = this.changes.event;
  readonly onUnmerged = this.unmergedChanges.event;

  constructor(private readonly server: Server) {
    server.on("tenon/roster", ({ tasks }) => {
      this.roster = tasks;
      this.changes.fire();
    });
    server.on("tenon/state", (state) => this.setState(state));
    server.on("tenon/event", (event) => {
      if (event.type === "history") this.setState(event.state);
      if (event.type === "deleted") this.forget(event.taskId);
    });
    server.onState(({ name }) => {
      if (name === "running") return void this.attach().catch((error) => server.warn(error));
      this.roster = [];
      this.states.clear();
      this.changes.fire();
    });
  }

  get backgroundCommands(): string[] {
    const running = [...this.states.values()].flatMap((state) => state.background);
    return running.map(({ command }) => command);
  }

  stateOf(taskId: string): TaskState | undefined {
    return this.states.get(taskId);
  }

  /** Returns whether the task is this window's business: it is open here, or its turn began here. */
  isFollowed(taskId: string): boolean {
    return taskId === this.openTaskId || this.stateOf(taskId)?.mine === true;
  }

  isWatchedElsewhere(taskId: string): boolean {
    return this.roster.some((entry) => entry.taskId === taskId && entry.watched);
  }

  /** Asks for the project's tasks and their waiting edits. */
  private async attach(): Promise<void> {
    const { outlivesWindow } = await this.server.request("tenon/attach", {});
    this.outlivesWindow = outlivesWindow;
    this.changes.fire();
    await this.readUnmerged();
  }

  private async readUnmerged(): Promise<void> {
    const tasks = await this.server.request("tenon/tasks", {});
    this.unmerged = tasks.filter(({ unmerged }) => unmerged);
    this.unmergedChanges.fire();
  }

  private forget(taskId: string): void {
    this.states.delete(taskId);
    this.unmerged = this.unmerged.filter(({ id }) => id !== taskId);
    this.unmergedChanges.fire();
    this.changes.fire();
  }

  private setState(state: TaskState): void {
    const listed = this.unmerged.find(({ id }) => id === state.taskId);
    const isListCurrent =
      (!listed || listed.title === state.title) &&
      state.unmerged === (listed !== undefined) &&
      state.conflicts.length === (listed?.conflicts.length ?? 0);
    if (!isListCurrent && !state.running) this.readUnmerged().catch((error) => this.server.warn(error));
    this.states.set(state.taskId, state);
    this.changes.fire();
  }
}
