// The turns that are running in this window, and what each is waiting for.
import type { Approval, TaskEvent } from "../protocol";
import type { OtherTask } from "./messages";

interface Turn {
  title: string;
  approvals: Map<string, Approval>;
  questions: Set<string>;
}

export class Turns {
  private readonly turns = new Map<string, Turn>();

  /** Whether the event changed anything. */
  follow(event: TaskEvent): boolean {
    const turn = this.turns.get(event.taskId);
    if (event.type === "turn_started") {
      const title = event.prompt.trim().slice(0, 200).split("\n")[0] ?? "";
      this.turns.set(event.taskId, { title, approvals: new Map(), questions: new Set() });
    } else if (event.type === "turn_ended") this.turns.delete(event.taskId);
    else if (event.type === "approval_asked") turn?.approvals.set(event.approval.id, event.approval);
    else if (event.type === "approval_settled") turn?.approvals.delete(event.id);
    else if (event.type === "question_asked") turn?.questions.add(event.id);
    else if (event.type === "question_settled") turn?.questions.delete(event.id);
    else return false;
    return true;
  }

  clear(): void {
    this.turns.clear();
  }

  has(taskId: string | undefined): boolean {
    return taskId !== undefined && this.turns.has(taskId);
  }

  approval(id: string): Approval | undefined {
    return [...this.turns.values()].find((turn) => turn.approvals.has(id))?.approvals.get(id);
  }

  list(): OtherTask[] {
    return [...this.turns].map(([id, { title, approvals, questions }]) => ({
      id,
      title,
      waiting: approvals.size + questions.size > 0,
    }));
  }
}
