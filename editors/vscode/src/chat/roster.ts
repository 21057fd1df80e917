// This window's tasks that are at work, or that failed while nobody was looking.
import type { TaskState } from "../protocol";
import type { OtherTask } from "./messages";

export class Roster {
  private readonly states = new Map<string, TaskState>();
  private readonly failures = new Set<string>();

  /** A subagent shows under its parent. */
  take(state: TaskState): void {
    if (!state.parent) this.states.set(state.taskId, state);
    if (state.running) this.failures.delete(state.taskId);
  }

  /** Gives its title, unless it is a subagent. */
  failed(taskId: string): string | undefined {
    this.failures.add(taskId);
    return this.states.get(taskId)?.title;
  }

  seen(taskId: string): void {
    this.failures.delete(taskId);
  }

  /** The server has stopped, and so have its turns. */
  stop(): void {
    for (const taskId of this.states.keys()) if (!this.failures.has(taskId)) this.states.delete(taskId);
  }

  list(): OtherTask[] {
    return [...this.states.values()]
      .filter(({ taskId, running }) => running || this.failures.has(taskId))
      .map(({ taskId, title, running, waiting }) => ({
        taskId,
        title,
        status: waiting ? "waiting" : running ? "running" : "failed",
      }));
  }
}
