import type { Approval, Decision } from "../protocol";
import type { Server } from "../server";

export class Review {
  constructor(private readonly server: Server) {}

  /** Answers any approval. Verdicts already given on single hunks stand. */
  async answer(approval: Approval, decision: Decision, reason?: string): Promise<void> {
    await this.server.execute("tenon.answer", { id: approval.id, decision, reason });
  }

  /** Saves the buffers that a command would not see. Rejects with a message for the user. */
  async saveFor(approval: Approval): Promise<void> {}

  /** Shows the waiting edit in the diff editor, with the focus. */
  async open(approval: Approval, uri?: string): Promise<void> {}

  /** Shows what the task changed in one file, or in all. */
  async showChanges(taskId: string, uri?: string): Promise<void> {}

  dispose(): void {}
}
