// What the user has typed for each task and not yet sent. All but the images outlives the page.
import type { Draft } from "../src/chat/messages";
import { loadState, saveState } from "./host";

export interface TaskDraft extends Draft {
  /** The reasons that were typed into the cards of waiting approvals, by the approval's id. */
  reasons: Record<string, string>;
}

type SavedDraft = Partial<Omit<TaskDraft, "images">>;

/** The draft in the input is at the top level, and `parked` has those of the other tasks. */
interface SavedDrafts extends SavedDraft {
  taskId?: string;
  parked?: Record<string, SavedDraft>;
}

const NEW_TASK = "";

export class Drafts {
  current: TaskDraft;
  /** This is undefined until the extension has said which task is open. */
  private taskId: string | undefined;
  private readonly parked = new Map<string, TaskDraft>();

  constructor() {
    const saved = (loadState() ?? {}) as SavedDrafts;
    this.current = fromSaved(saved);
    this.taskId = saved.taskId;
    for (const [taskId, draft] of Object.entries(saved.parked ?? {}))
      this.parked.set(taskId, fromSaved(draft));
  }

  isOpen(taskId: string): boolean {
    return taskId === this.taskId;
  }

  /** Parks the current draft, and takes out that of another task. */
  switchTo(taskId = NEW_TASK): void {
    const before = this.taskId;
    this.taskId = taskId;
    if (before !== undefined && before !== taskId) {
      this.park(before, this.current);
      this.current = this.takeParked();
    }
    this.save();
  }

  /** Goes to another task with the message that is being sent. That task's own draft stays parked. */
  carryTo(taskId = NEW_TASK): void {
    const { reasons } = this.current;
    if (this.taskId !== undefined && this.taskId !== taskId) {
      const staying = this.takeParked();
      this.park(this.taskId, { ...staying, reasons: { ...staying.reasons, ...reasons } });
      this.current.reasons = {};
    }
    this.taskId = taskId;
    this.save();
  }

  /** Puts what is parked for the open task ahead of the current draft. */
  unpark(): void {
    const { text, excerpts, images, reasons } = this.takeParked();
    this.current = {
      text: joinTexts(text, this.current.text),
      excerpts: [...excerpts, ...this.current.excerpts],
      images: [...images, ...this.current.images],
      reasons: { ...reasons, ...this.current.reasons },
    };
    this.save();
  }

  prependToParked(taskId: string, text: string): void {
    const draft = this.parked.get(taskId) ?? fromSaved({});
    this.park(taskId, { ...draft, text: joinTexts(text, draft.text) });
    this.save();
  }

  setReason(approvalId: string, reason: string): void {
    if (reason.trim()) this.current.reasons[approvalId] = reason;
    else delete this.current.reasons[approvalId];
    this.save();
  }

  save(): void {
    const parked = [...this.parked].map(([taskId, draft]) => [taskId, toSaved(draft)] as const);
    saveState({ ...toSaved(this.current), taskId: this.taskId, parked: Object.fromEntries(parked) });
  }

  private park(taskId: string, draft: TaskDraft): void {
    const { text, excerpts, images, reasons } = draft;
    if (text || excerpts.length || images.length || Object.keys(reasons).length)
      this.parked.set(taskId, draft);
  }

  private takeParked(): TaskDraft {
    const taskId = this.taskId ?? NEW_TASK;
    const draft = this.parked.get(taskId) ?? fromSaved({});
    this.parked.delete(taskId);
    return draft;
  }
}

function joinTexts(first: string, second: string): string {
  return first && second ? `${first}\n\n${second}` : first + second;
}

function fromSaved({ text = "", excerpts = [], reasons = {} }: SavedDraft): TaskDraft {
  return { text, excerpts, reasons, images: [] };
}

function toSaved({ text, excerpts, reasons }: TaskDraft): SavedDraft {
  return { text, excerpts, reasons };
}
