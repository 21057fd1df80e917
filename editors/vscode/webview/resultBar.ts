// Where a task's work stands, and what the user can do with it once the turn has ended.
import type { TaskState } from "../src/protocol";
import { actions, element, fill, note } from "./dom";
import { commandButton } from "./host";

export class ResultBar {
  private readonly status = element("div", { role: "status" });
  private readonly resolve = commandButton("primary", "Resolve", "tenon.chat.resolve");
  private readonly review = commandButton("", "Review", "tenon.chat.review");
  private readonly merge = commandButton("", "Merge", "tenon.chat.merge");
  private readonly discard = commandButton("", "Discard…", "tenon.chat.discard");
  private readonly commit = commandButton("", "Commit…", "tenon.chat.commit");
  private readonly buttons = actions(this.resolve, this.merge, this.review, this.discard, this.commit);
  readonly node = element("div", "result-bar", this.status, this.buttons);

  constructor() {
    this.resolve.title = "Have the task resolve the conflict with your lines";
    this.review.title = "Keep or revert each change, in the files themselves";
    this.merge.title = "Bring the worktree's changes into your files";
    this.discard.title = "Remove the worktree, with its unmerged work";
    this.commit.title = "Commit the task's lines, and none of yours";
  }

  show(state: TaskState | undefined, hasChanges: boolean): void {
    // A subagent's changes are its task's, unless they were left unmerged in a worktree of its own.
    this.node.hidden = !state || (state.parent !== "" && !state.unmerged);
    if (!state) return;
    const hasConflict = state.conflicts.length > 0 && !state.running;
    const text = statusOf(state);
    if (text !== this.status.textContent)
      fill(this.status, text !== "" && note(hasConflict ? "warning" : "git-branch", text));
    this.buttons.hidden = state.running || state.elsewhere || !(hasChanges || state.unmerged);
    this.resolve.hidden = !hasConflict;
    this.review.hidden = state.parent !== "";
    this.merge.hidden = !state.unmerged;
    this.merge.classList.toggle("primary", !hasConflict);
    this.discard.hidden = !state.unmerged;
    this.commit.hidden = state.unmerged;
  }
}

function statusOf({ worktree, unmerged, conflicts, running }: TaskState): string {
  if (!worktree) return "";
  if (running) return "Working in a worktree";
  if (conflicts.length) return `In conflict with your lines: ${conflicts.join(", ")}`;
  return unmerged ? "In a worktree, not yet merged" : "In a worktree, with nothing to merge";
}
