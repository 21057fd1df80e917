// Chooses the task that a new window opens by itself: one that an earlier window left behind.
import type { Roster } from "../protocol";

// A browser tab that died counts as watching its task until its extension host has noticed.
export const REOPENING_MS = 30_000;

export class Reopening {
  /** The tasks that were listed when this window joined. One that begins later is never opened unasked. */
  private leftBehind: Set<string> | undefined;

  /** Returns the task to open now, if any. */
  choose({ tasks, reopen }: Pick<Roster, "tasks" | "reopen">): string | undefined {
    if (!this.leftBehind) {
      this.leftBehind = new Set(tasks.map(({ taskId }) => taskId));
      setTimeout(() => this.end(), REOPENING_MS).unref();
    }
    return reopen && this.leftBehind.has(reopen) ? reopen : undefined;
  }

  /** The user has a task or a draft before them, which nothing may replace. */
  end(): void {
    this.leftBehind = new Set();
  }
}
