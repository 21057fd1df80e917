// The top of the view: the server's trouble, other tasks at work, and the welcome.
import type { RosterEntry, ServerState, StatusResult, TaskSummary } from "../src/protocol";
import { actions, button, element, icon, note } from "./dom";
import { commandButton, post } from "./host";

type Status = [icon: string, words: string];

const STATUSES: Record<RosterEntry["status"], Status> = {
  running: ["loading", "Working"],
  waiting: ["bell-dot", "Waiting for you"],
  failed: ["error", "Failed"],
  done: ["pass", "Done"],
};
const UNMERGED: Status = ["git-branch", "Unmerged"];
const IN_CONFLICT: Status = ["warning", "In conflict"];
const TIPS = { "@": "attach files or problems", "/": "commands", "Shift+Enter": "new line" };

export function serverBanner(state: ServerState): HTMLElement | false {
  if (state.name === "running") return false;
  if (state.name !== "down") return note("loading", "Starting Tenon…");
  const buttons = actions(
    state.missing === true && commandButton("primary", "Install…", "tenon.install"),
    commandButton(state.missing ? "" : "primary", "Restart", "tenon.restart"),
    commandButton("", "Open Settings", "tenon.openSettings"),
    commandButton("", "Show Output", "tenon.showOutput"),
  );
  return element("section", "card", note("error", state.problem), buttons);
}

/** A task stays listed for as long as it has unmerged work, which says more than that it is done. */
export function otherTaskButtons(roster: RosterEntry[], unmerged: TaskSummary[]): HTMLElement[] {
  const active = roster.filter(
    ({ taskId, status }) => status !== "done" || !unmerged.some(({ id }) => id === taskId),
  );
  const resting = unmerged.filter(({ id }) => !active.some(({ taskId }) => taskId === id));
  return [
    ...active.map(({ taskId, title, status }) => taskButton(taskId, title, STATUSES[status])),
    ...resting.map(({ id, title, conflicts }) =>
      taskButton(id, title, conflicts.length ? IN_CONFLICT : UNMERGED),
    ),
  ];
}

function taskButton(taskId: string, title: string, [sign, words]: Status): HTMLElement {
  const label = element("span", "clipped", `${words}: ${title}`);
  const row = button("quiet other", [icon(sign), label], () => post({ type: "show", taskId }));
  row.title = "Show this task";
  return row;
}

export function setupCard({ provider }: StatusResult): HTMLElement {
  const text = `To begin, choose who serves the model, or give your key for ${provider}.`;
  const buttons = actions(
    commandButton("primary", "Choose Provider", "tenon.chat.provider"),
    commandButton("", "Set API Key", "tenon.setKey"),
  );
  return element("section", "card", text, buttons);
}

export function welcome(setup: HTMLElement): HTMLElement {
  const tips = element("dl", "dim");
  for (const [key, text] of Object.entries(TIPS))
    tips.append(element("dt", {}, element("kbd", {}, key)), element("dd", {}, text));
  return element(
    "div",
    "welcome",
    icon("comment-discussion"),
    element("h1", {}, "What shall we work on?"),
    element("p", "dim", "Tenon reads, edits and runs your code. Keep typing while it works."),
    setup,
    tips,
    commandButton("link", "Open an earlier task", "tenon.chat.history"),
  );
}
