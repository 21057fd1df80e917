// What the turn is doing now: a line for the eye, and a few announcements for screen readers.
import type { Event, TaskState } from "../src/protocol";
import { element, icon } from "./dom";

const MAX_ANNOUNCEMENT_LENGTH = 2000; // characters

export class Activity {
  private readonly label = element("span", "words");
  readonly node = element("div", { className: "note activity", hidden: true }, icon("loading"), this.label);
  readonly announcer = element("div", { className: "unseen", role: "status" });

  show({ activity, activityKind, detail }: TaskState): void {
    // A call shows its own title.
    const text = activityKind === "working" || !detail ? `${activity}…` : `${activity}: ${detail}`;
    if (text !== this.label.textContent) this.label.textContent = text;
  }

  announce(event: Event): void {
    const text = announcement(event);
    if (text) this.announcer.replaceChildren(text.slice(0, MAX_ANNOUNCEMENT_LENGTH));
  }
}

function announcement(event: Event): string | undefined {
  switch (event.type) {
    case "turn_started":
      return "Tenon is working.";
    case "approval_asked":
      return ["Approval needed:", event.approval.title, ...event.approval.warnings].join(" ");
    case "question_asked":
      return `Tenon asks: ${event.question}`;
    case "notice":
      return event.text;
    case "turn_ended":
      if (event.error) return event.error;
      return event.outcome === "cancelled" ? "Stopped." : `Tenon finished. ${event.answer}`;
    default:
      return undefined;
  }
}
