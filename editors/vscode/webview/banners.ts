// The top of the view: the server's trouble, other tasks at work, and the welcome.
import type { ToView } from "../src/chat/messages";
import type { TaskState } from "../src/protocol";
import { note } from "./cards";
import { button, element, icon } from "./dom";
import { run, tell } from "./host";

export function serverBanner({ state, problem }: ToView & { type: "server" }): HTMLElement | false {
  if (state === "running") return false;
  if (state !== "down") return note("loading", "Starting Tenon…");
  return element(
    "section",
    "card",
    note("error", problem),
    element(
      "div",
      "actions",
      button("primary", "Restart", () => run("tenon.restart")),
      button("", "Open Settings", () => run("tenon.openSettings")),
      button("", "Show Output", () => run("tenon.showOutput")),
    ),
  );
}

export function otherTask({ taskId, title, waiting }: TaskState): HTMLElement {
  const label = element("span", "clipped", `${waiting ? "Waiting for you" : "Working"}: ${title}`);
  const row = button("quiet other", [icon(waiting ? "bell-dot" : "loading"), label], () =>
    tell({ type: "show", taskId }),
  );
  row.title = "Show this task";
  return row;
}

export function welcome(): HTMLElement {
  const tip = (key: string, text: string): HTMLElement[] => [
    element("dt", {}, element("kbd", {}, key)),
    element("dd", {}, text),
  ];
  return element(
    "div",
    "welcome",
    icon("comment-discussion"),
    element("h1", {}, "What shall we work on?"),
    element("p", "dim", "Tenon reads, edits and runs your code. Keep typing while it works."),
    element(
      "dl",
      "dim",
      ...tip("@", "attach files or problems"),
      ...tip("/", "commands"),
      ...tip("Shift+Enter", "new line"),
    ),
    button("link", "Open an earlier task", () => run("tenon.chat.history")),
  );
}
