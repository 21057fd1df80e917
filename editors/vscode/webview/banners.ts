// The top of the view: the server's trouble, other tasks at work, and the welcome.
import type { OtherTask, ToView } from "../src/chat/messages";
import type { StatusResult, TaskState } from "../src/protocol";
import { note } from "./cards";
import { button, element, icon } from "./dom";
import { runCommand, post } from "./host";

const OTHERS: Record<OtherTask["status"], [icon: string, words: string]> = {
  running: ["loading", "Working"],
  waiting: ["bell-dot", "Waiting for you"],
  failed: ["error", "Failed"],
};

export function serverBanner({ state, problem, missing }: ToView & { type: "server" }): HTMLElement | false {
  if (state === "running") return false;
  if (state !== "down") return note("loading", "Starting Tenon…");
  return element(
    "section",
    "card",
    note("error", problem),
    element(
      "div",
      "actions",
      missing && button("primary", "Install…", () => runCommand("tenon.install")),
      button(missing ? "" : "primary", "Restart", () => runCommand("tenon.restart")),
      button("", "Open Settings", () => runCommand("tenon.openSettings")),
      button("", "Show Output", () => runCommand("tenon.showOutput")),
    ),
  );
}

export function otherTaskButton({ taskId, title, status }: OtherTask): HTMLElement {
  const [sign, words] = OTHERS[status];
  const row = button("quiet other", [icon(sign), element("span", "clipped", `${words}: ${title}`)], () =>
    post({ type: "show", taskId }),
  );
  row.title = "Show this task";
  return row;
}

export function backToParentButton({ parent }: TaskState): HTMLElement {
  const label = element("span", "clipped", "Back to the task");
  return button("link other", [icon("arrow-left"), label], () => post({ type: "show", taskId: parent }));
}

export function setupCard({ provider, needsKey }: StatusResult): HTMLElement | false {
  return (
    needsKey &&
    element(
      "section",
      "card",
      `To begin, choose who serves the model, or give your key for ${provider}.`,
      element(
        "div",
        "actions",
        button("primary", "Choose Provider", () => runCommand("tenon.chat.provider")),
        button("", "Set API Key", () => runCommand("tenon.setKey")),
      ),
    )
  );
}

export function welcome(setup: HTMLElement): HTMLElement {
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
    setup,
    element(
      "dl",
      "dim",
      ...tip("@", "attach files or problems"),
      ...tip("/", "commands"),
      ...tip("Shift+Enter", "new line"),
    ),
    button("link", "Open an earlier task", () => runCommand("tenon.chat.history")),
  );
}
