// Just above the input: what the task needs from the user that a message does not give.
import type { TaskState } from "../src/protocol";
import { button, element, note } from "./dom";
import { post } from "./host";

export class ActionBar {
  private readonly approval = element("div", {}, note("bell-dot", "The card still needs your answer."));
  private readonly plan = element("div", {}, note("checklist", "The plan is ready."));
  readonly node = element("div", { className: "action-bar", ariaLive: "polite" }, this.approval, this.plan);

  constructor(showApproval: () => void) {
    this.approval.append(button("link", "Show", showApproval));
    this.plan.append(button("primary", "Go Ahead", () => post({ type: "say", text: "/go" })));
  }

  show(state: TaskState | undefined, isTyping: boolean): void {
    this.approval.hidden = !(state?.waiting === "approval" && (isTyping || state.queued.length));
    this.plan.hidden = !state?.planReady;
  }
}
