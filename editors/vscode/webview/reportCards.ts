// The answers to `/context` and `/help`, which the terminal prints as columns of text.
import type { ContextReport, ContextSection, SlashCompletion } from "../src/protocol";
import { element, withCode } from "./dom";

export function contextCard({ sections, used, window, parts, note }: ContextReport): HTMLElement {
  const card = element("section", { className: "card report", role: "group", ariaLabel: "Context" });
  if (used) {
    const heading = window ? `${figure(used)} of ${figure(window)} tokens in use` : `${figure(used)} tokens`;
    const meter = window > 0 && element("progress", { max: window, value: used, ariaLabel: heading });
    const rows = parts.map(({ name, tokens }) => row(name, tokens));
    card.append(element("div", {}, element("h2", {}, heading), meter, element("ul", {}, ...rows)));
  }
  card.append(...sections.map(section), element("div", "dim", note));
  return card;
}

export function helpCard(commands: SlashCompletion[]): HTMLElement {
  const rows = commands.map(({ text, detail }) => row(text, null, detail));
  const properties = { className: "card report", role: "group", ariaLabel: "Commands" };
  return element("section", properties, element("h2", {}, "Commands"), element("ul", {}, ...rows));
}

function section({ title, rows }: ContextSection): HTMLElement {
  const items = rows.map(({ name, source, tokens, detail }) => row(name || source, tokens, source, detail));
  return element("div", {}, element("h2", {}, title), element("ul", {}, ...items));
}

function row(name: string, tokens: number | null, ...remarks: string[]): HTMLElement {
  const remark = remarks.filter((text) => text && text !== name).join(" · ");
  return element(
    "li",
    {},
    element("span", "words", ...withCode(name)),
    tokens !== null && element("span", { className: "tokens", title: "Tokens" }, figure(tokens)),
    remark !== "" && element("span", "words dim", ...withCode(remark)),
  );
}

function figure(tokens: number): string {
  return tokens.toLocaleString("en");
}
