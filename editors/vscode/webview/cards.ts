// What asks the user for something: approvals and questions.
import type { Approval, Decision, QuestionAsked } from "../src/protocol";
import { drawDiff } from "./diff";
import { actions, button, count, element, icon, isComposing, note, withCode } from "./dom";
import type { Drafts } from "./drafts";
import { editedFiles } from "./editedFiles";
import { post } from "./host";
import { markdown } from "./markdown";

const HEADINGS = {
  read: "Allow this read?",
  edit: "Apply this edit?",
  command: "Run this command?",
  mcp: "Use this MCP server?",
  web: "Allow this web request?",
};

export function approvalCard(approval: Approval, drafts: Drafts): HTMLElement {
  const { id, effect, subject, warnings, diff, files, deleted, unsaved, always } = approval;
  const reason = element("input", {
    placeholder: "Reason to reject (optional)",
    ariaLabel: "Reason to reject",
    value: drafts.current.reasons[id] ?? "",
  });
  const decide = (decision: Decision, save: string[] = []): void => {
    drafts.setReason(id, "");
    post({ type: "decide", id, decision, save, reason: decision === "reject" ? reason.value.trim() : "" });
  };
  reason.oninput = () => drafts.setReason(id, reason.value);
  reason.onkeydown = (event) => {
    if (event.key === "Enter" && !isComposing(event)) decide("reject");
  };
  const hasReview = files.length > 0 || deleted.length > 0;
  const mustSave = unsaved.length > 0;
  const buttons = actions(
    mustSave &&
      button("primary", `Save ${count(unsaved.length, "File")} and Run`, () => decide("approve", unsaved)),
    button(mustSave ? "" : "primary", mustSave ? "Run Without Saving" : "Approve", () => decide("approve")),
    button("", "Reject", () => decide("reject")),
    hasReview && button("", "Review", () => post({ type: "review", id })),
  );
  return element(
    "section",
    { className: "card asking", role: "group", ariaLabel: "Approval" },
    element("h2", {}, icon("shield"), HEADINGS[effect]),
    element(effect === "edit" || effect === "read" ? "div" : "pre", "subject", subject),
    ...warnings.map((warning) => note("warning", warning)),
    ...approval.tips.map((tip) => note("lightbulb", tip)),
    hasReview && editedFiles(approval),
    !hasReview && diff !== "" && drawDiff(diff),
    buttons,
    reason,
    always !== "" && alwaysAllow(always, decide),
  );
}

function alwaysAllow(rule: string, decide: (decision: Decision) => void): HTMLElement {
  return element(
    "div",
    { className: "always", role: "group", ariaLabel: `Always allow ${rule}` },
    element("div", "dim", "Always allow ", element("span", "rule", ...withCode(rule))),
    actions(
      button("", "In This Task", () => decide("always_task")),
      button("", "In This Folder", () => decide("always_folder")),
    ),
  );
}

export function questionCard({ id, question, options }: QuestionAsked): HTMLElement {
  const buttons = options.map((text) => button("", withCode(text), () => post({ type: "reply", id, text })));
  const hint = element(
    "div",
    "dim",
    options.length ? "Or type your answer below." : "Type your answer below.",
  );
  const properties = { className: "card asking", role: "group", ariaLabel: "Question" };
  return element("section", properties, markdown(question), element("div", "options", ...buttons, hint));
}
