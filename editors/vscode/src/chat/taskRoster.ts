// The server's list of the tasks that run, wait or have failed. A failure in it outlasts the server.
import type { RosterEntry } from "../protocol";

export class TaskRoster {
  private current: RosterEntry[] = [];
  private fromEarlierServers: RosterEntry[] = [];

  get entries(): RosterEntry[] {
    return [...this.fromEarlierServers, ...this.current];
  }

  update(tasks: RosterEntry[]): void {
    this.current = tasks.filter(({ status }) => status !== "done");
  }

  serverStopped(): void {
    this.fromEarlierServers = this.entries.filter(({ status }) => status === "failed");
    this.current = [];
  }

  viewed(taskId: string): void {
    this.fromEarlierServers = this.fromEarlierServers.filter((entry) => entry.taskId !== taskId);
  }
}
