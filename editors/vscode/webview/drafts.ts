// What the user has typed and attached for each task and not yet sent.
// The extension keeps it all in files. The page's own state has the text too, in case the connection is down.
import type { Draft, DraftImages, SavedDraft, SavedDrafts } from "../src/chat/messages";
import { loadState, post, saveState } from "./host";

export interface TaskDraft extends Draft {
  /** The reasons that were typed into the cards of waiting approvals, by the approval's id. */
  reasons: Record<string, string>;
}

export type Attachment = Draft["excerpts" | "images" | "texts"][number];

const NEW_TASK = "";

export function attachmentsOf({ excerpts, images, texts }: Draft): Attachment[] {
  return [...excerpts, ...images, ...texts];
}

export class Drafts {
  current = fromSaved({});
  /** This is undefined until the extension has said which task is open. */
  private taskId: string | undefined;
  private readonly parked = new Map<string, TaskDraft>();
  private readonly pageState: SavedDrafts = upgraded(loadState() ?? {});
  /** The extension's files must not be overwritten before they have been read. */
  private isRestored = false;
  private storedImages: DraftImages = {};

  constructor() {
    this.load(this.pageState);
  }

  /** Takes what the extension has kept, unless the page's own state is newer. */
  restore(stored: SavedDrafts, images: DraftImages): void {
    const early = this.current;
    if ((stored.savedAt ?? 0) > (this.pageState.savedAt ?? 0)) {
      this.load(stored);
      const hasTyped = early.text !== (this.pageState.text ?? "");
      if (hasTyped) this.current.text = joinTexts(this.current.text, early.text);
    }
    const restored = images[this.taskId ?? NEW_TASK] ?? [];
    // The very same list counts as saved already.
    this.current.images = early.images.length ? [...restored, ...early.images] : restored;
    for (const [taskId, draft] of this.parked) draft.images = images[taskId] ?? [];
    this.storedImages = images;
    this.isRestored = true;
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
    this.current = joinDrafts(this.takeParked(), this.current);
    this.save();
  }

  /** Puts a message that has come back ahead of its task's draft. */
  prepend(message: Draft, taskId?: string): void {
    const first = { ...message, reasons: {} };
    if (!taskId || taskId === this.taskId) this.current = joinDrafts(first, this.current);
    else this.park(taskId, joinDrafts(first, this.parked.get(taskId) ?? fromSaved({})));
    this.save();
  }

  forget(taskId: string): void {
    this.parked.delete(taskId);
    this.save();
  }

  setReason(approvalId: string, reason: string): void {
    if (reason.trim()) this.current.reasons[approvalId] = reason;
    else delete this.current.reasons[approvalId];
    this.save();
  }

  save(): void {
    const parked = [...this.parked].map(([taskId, draft]) => [taskId, toSaved(draft)] as const);
    const drafts = {
      ...toSaved(this.current),
      taskId: this.taskId,
      parked: Object.fromEntries(parked),
      savedAt: this.isRestored ? Date.now() : this.pageState.savedAt,
    };
    saveState(drafts);
    if (!this.isRestored) return;
    post({ type: "saveDrafts", drafts });
    this.saveImages();
  }

  /** Images are large, so they travel only when a list of them has been replaced. */
  private saveImages(): void {
    const images: DraftImages = {};
    for (const [taskId, draft] of [...this.parked, [this.taskId ?? NEW_TASK, this.current] as const])
      if (draft.images.length) images[taskId] = draft.images;
    const taskIds = Object.keys({ ...this.storedImages, ...images });
    if (taskIds.every((taskId) => images[taskId] === this.storedImages[taskId])) return;
    this.storedImages = images;
    post({ type: "saveImages", images });
  }

  private load(saved: SavedDrafts): void {
    this.current = fromSaved(saved);
    this.taskId = saved.taskId;
    this.parked.clear();
    for (const [taskId, draft] of Object.entries(saved.parked ?? {}))
      this.parked.set(taskId, fromSaved(draft));
  }

  private park(taskId: string, draft: TaskDraft): void {
    if (draft.text || attachmentsOf(draft).length || Object.keys(draft.reasons).length)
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

function joinDrafts(first: TaskDraft, second: TaskDraft): TaskDraft {
  return {
    text: joinTexts(first.text, second.text),
    excerpts: [...first.excerpts, ...second.excerpts],
    images: [...first.images, ...second.images],
    texts: [...first.texts, ...second.texts],
    reasons: { ...first.reasons, ...second.reasons },
  };
}

/** The first release saved a selection without its place, so such a one becomes an attached text. */
function upgraded(saved: SavedDrafts): SavedDrafts {
  const { excerpts = [], texts = [] } = saved;
  const placeless = excerpts.filter(({ uri }) => !uri);
  return {
    ...saved,
    excerpts: excerpts.filter(({ uri }) => uri),
    texts: [...texts, ...placeless.map(({ label, text }) => ({ name: label, text, about: "a selection" }))],
  };
}

function fromSaved({ text = "", excerpts = [], texts = [], reasons = {} }: SavedDraft): TaskDraft {
  return { text, excerpts, texts, reasons, images: [] };
}

function toSaved({ text, excerpts, texts, reasons }: TaskDraft): SavedDraft {
  return { text, excerpts, texts, reasons };
}
