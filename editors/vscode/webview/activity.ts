// What the turn is doing now: a line for the eye, and a few announcements for screen readers.
import type { Happening } from "../src/protocol";
import { count, element, icon } from "./dom";

const LONGEST_ANNOUNCEMENT = 2000; // characters

export class Activity {
  private readonly label = element("span", "words");
  readonly node = element("div", { className: "note activity", hidden: true }, icon("loading"), this.label);
  readonly announcer = element("div", { className: "unseen", role: "status" });

  show(event: Happening): void {
    const text = describe(event);
    if (text !== undefined && text !== this.label.textContent) this.label.textContent = text;
  }

  announce(event: Happening): void {
    const text = announcement(event);
    if (text) this.announcer.replaceChildren(text.slice(0, LONGEST_ANNOUNCEMENT));
  }
}

function describe(event: Happening): string | undefined {
  switch (event.type) {
    case "turn_started":
    case "step_started":
    case "text":
    case "tool_started":
      return "Working…";
    case "thinking":
      return "Thinking…";
    case "call_streaming": {
      const what = ["write_to_file", "replace_in_file"].includes(event.tool) ? "an edit" : "the next step";
      return `Writing ${what}… ${count(event.characters, "character")}`;
    }
    case "retrying":
      return `${event.reason} Trying again in ${Math.ceil(event.seconds)} s (attempt ${event.attempt}).`;
    case "downloading":
      return `Downloading ${event.name}: ${Math.round(event.done / 1e6)} of ${Math.round(event.total / 1e6)} MB`;
    default:
      return undefined;
  }
}

function announcement(event: Happening): string | undefined {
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
      return (
        event.error || (event.outcome === "cancelled" ? "Cancelled." : `Tenon finished. ${event.answer}`)
      );
    default:
      return undefined;
  }
}
