// The drafted message of a commit, for the user to edit and confirm. It stays until the commit is made.
import { actions, button, element, fill, icon, note, withCode } from "./dom";
import { post } from "./host";

export class CommitCards {
  readonly node = element("div", "commit");
  private readonly cards = new Map<string, CommitCard>();
  private taskId = "";

  setTask(taskId = ""): void {
    this.taskId = taskId;
    fill(this.node, this.cards.get(taskId)?.node ?? false);
  }

  /** A message that the user may have edited is not replaced by a second draft. */
  open(taskId: string, message: string, report: string): void {
    const card = this.cards.get(taskId) ?? new CommitCard(taskId, message, () => this.close(taskId));
    fill(card.report, ...withCode(report));
    this.cards.set(taskId, card);
    if (!card.node.isConnected) this.setTask(this.taskId);
  }

  ended(taskId: string, error: string): void {
    if (error) this.cards.get(taskId)?.showError(error);
    else this.close(taskId);
  }

  private close(taskId: string): void {
    this.cards.get(taskId)?.node.remove();
    this.cards.delete(taskId);
  }
}

class CommitCard {
  readonly node = element("section", { className: "card asking", role: "group", ariaLabel: "Commit" });
  readonly report = element("div", "words dim");
  private readonly problem = element("div", { role: "alert", hidden: true });
  private readonly confirm: HTMLButtonElement;

  constructor(taskId: string, message: string, cancel: () => void) {
    const input = element("textarea", { ariaLabel: "Commit message", value: message });
    this.confirm = button("primary", "Commit", () => {
      if (!input.value.trim()) return this.showError("A commit needs a message.");
      this.confirm.disabled = true;
      this.problem.hidden = true;
      post({ type: "commit", taskId, message: input.value });
    });
    this.node.append(element("h2", {}, icon("git-commit"), "Commit the task's lines?"), this.report, input);
    this.node.append(this.problem, actions(this.confirm, button("", "Don't Commit", cancel)));
  }

  showError(text: string): void {
    fill(this.problem, note("error", text));
    this.problem.hidden = false;
    this.confirm.disabled = false;
  }
}
