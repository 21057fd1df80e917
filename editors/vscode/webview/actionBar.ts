// Just above the input: what the task needs from the user that a message does not give.
import type { TaskState } from "../src/protocol";
import { note } from "./cards";
import { button, element } from "./dom";
import { post } from "./host";

export class ActionBar {
  private readonly approval: HTMLElement;
  private readonly plan = element(
    "div",
    {},
    note("checklist", "The plan is ready."),
    button("primary", "Go Ahead", () => post({ type: "say", text: "/go" })),
  );
  readonly node: HTMLElement;

  constructor(showApproval: () => void) {
    this.approval = element(
      "div",
      {},
      note("bell-dot", "The card still needs your answer."),
      button("link", "Show", showApproval),
    );
    this.node = element("div", { className: "action-bar", ariaLive: "polite" }, this.approval, this.plan);
  }

  show(state: TaskState | undefined, isTyping: boolean): void {
    this.approval.hidden = !(state?.waiting === "approval" && (isTyping || state.queued.length));
    this.plan.hidden = !state?.planReady;
  }
}
