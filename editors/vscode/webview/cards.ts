// What asks the user for something: approvals, questions, and a turn that went wrong.
import type { Approval, Decision, Outcome } from "../src/protocol";
import { drawDiff } from "./diff";
import { button, count, element, icon, isComposing } from "./dom";
import { runCommand, post } from "./host";
import { markdown } from "./markdown";

const HEADINGS = {
  read: "Allow this read?",
  edit: "Apply this edit?",
  command: "Run this command?",
  mcp: "Use this MCP server?",
  web: "Fetch this page?",
};

export function note(kind: string, text: string): HTMLElement {
  return element("div", `note ${kind}`, icon(kind), element("span", "words", text));
}

/** The server puts the names of settings and commands between backticks. */
function noteWithCode(kind: string, text: string): HTMLElement {
  const parts = text
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? element("code", {}, part) : part));
  return element("div", `note ${kind}`, icon(kind), element("span", "words", ...parts));
}

export function approvalCard(approval: Approval): HTMLElement {
  const { id, effect, title, warnings, diff, files, unsaved, always } = approval;
  const reason = element("input", {
    placeholder: "Reason to reject (optional)",
    ariaLabel: "Reason to reject",
  });
  const decide = (decision: Decision, save = false): void =>
    post({ type: "decide", id, decision, save, reason: decision === "reject" ? reason.value.trim() : "" });
  reason.onkeydown = (event) => {
    if (event.key === "Enter" && !isComposing(event)) decide("reject");
  };
  const mustSave = unsaved.length > 0;
  return element(
    "section",
    { className: "card asking", role: "group", ariaLabel: "Approval" },
    element("h2", {}, icon("shield"), HEADINGS[effect]),
    element(effect === "edit" || effect === "read" ? "div" : "pre", "subject", title.replace(/^Run: /, "")),
    ...warnings.map((warning) => note("warning", warning)),
    diff !== "" && drawDiff(diff),
    element(
      "div",
      "actions",
      mustSave &&
        button("primary", `Save ${count(unsaved.length, "File")} and Run`, () => decide("approve", true)),
      button(mustSave ? "" : "primary", mustSave ? "Run Without Saving" : "Approve", () => decide("approve")),
      button("", "Reject", () => decide("reject")),
      files.length > 0 && button("", "Review", () => post({ type: "review", id, change: false })),
      files.length > 0 && button("", "Change", () => post({ type: "review", id, change: true })),
    ),
    reason,
    always !== "" &&
      element(
        "div",
        { className: "always", role: "group", ariaLabel: `Always allow ${always}` },
        element("div", "dim", "Always allow ", element("span", "rule", always)),
        element(
          "div",
          "actions",
          button("", "In This Task", () => decide("always_task")),
          button("", "In This Folder", () => decide("always_folder")),
        ),
      ),
  );
}

export function questionCard(id: string, question: string, options: string[]): HTMLElement {
  return element(
    "section",
    { className: "card asking", role: "group", ariaLabel: "Question" },
    markdown(question),
    element(
      "div",
      "options",
      ...options.map((text) => button("", text, () => post({ type: "reply", id, text }))),
      element("div", "dim", options.length ? "Or type your answer below." : "Type your answer below."),
    ),
  );
}

export function endingCard(outcome: Outcome, error: string): HTMLElement {
  const noKey = error.startsWith("No API key. ");
  const ofKey = noKey || /^The key from | (refused the key|wants a key) \(/.test(error);
  const ofSettings = outcome === "misconfigured";
  return element(
    "section",
    noKey ? "card ending no-key" : "card ending",
    noteWithCode(
      outcome === "limit" ? "warning" : "error",
      noKey ? "No API key is set. Tenon keeps the one that you give in VS Code's secret storage." : error,
    ),
    element(
      "div",
      "actions",
      ofKey && button("primary", "Set API Key", () => runCommand("tenon.setKey")),
      !noKey &&
        (ofKey || ofSettings) &&
        button(ofKey ? "" : "primary", "Open Settings", () => runCommand("tenon.openSettings")),
      ofSettings && button("", "Choose Provider", () => runCommand("tenon.chat.provider")),
      !ofSettings &&
        button(ofKey ? "" : "primary", "Continue", () => post({ type: "say", text: "Continue." })),
    ),
  );
}
