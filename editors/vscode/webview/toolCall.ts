// One tool call: a line that opens to its output or diff.
import type { CallKind, ToolFinished, ToolStarted } from "../src/protocol";
import { drawDiff } from "./diff";
import { button, disclosure, element, fill, icon, perFrame, withCode } from "./dom";
import { post } from "./host";

const KEPT_OUTPUT = 50_000; // characters, from the end
const ICONS: Record<CallKind, string> = {
  read: "file",
  search: "search",
  edit: "edit",
  move: "arrow-right",
  delete: "trash",
  command: "terminal",
  mcp: "plug",
  web: "globe",
  subagent: "hubot",
  other: "tools",
};

export class ToolCall {
  readonly node: HTMLDetailsElement;
  private readonly statusIcon = icon("loading", "Running");
  private readonly summary = element("span", "dim");
  private body: HTMLElement | undefined;
  private output = "";
  private diff = "";
  private toggledByUser = false;
  private readonly schedule = perFrame(() => this.drawBody());

  constructor(private readonly call: ToolStarted) {
    // Backticks in a command or a pattern are part of it, so they stay.
    const label = element("span", call.kind === "command" ? "command" : "", call.title);
    const title = element("span", "words", label, " ", this.summary);
    this.node = disclosure(
      "tool bare",
      this.statusIcon,
      title,
      call.subagent !== "" && openButton(call.subagent),
    );
    this.node.ontoggle = this.schedule;
    this.node.onclick = () => (this.toggledByUser = true);
  }

  /** Takes over from an earlier drawing of the same call. */
  copyOpenState(old: ToolCall): void {
    this.toggledByUser = old.toggledByUser;
    if (old.toggledByUser || old.node.open) this.node.open = old.node.open;
    this.drawBody();
  }

  addOutput(text: string): void {
    this.output = (this.output + text).slice(-KEPT_OUTPUT);
    this.node.classList.remove("bare");
    if (this.call.subagent) this.summary.textContent = text.trim().split("\n").at(-1) ?? "";
    else if (!this.toggledByUser) this.node.open = true;
    this.schedule();
  }

  finish({ ok, summary, diff, output, exitCode }: Omit<ToolFinished, "id" | "type" | "onlyExitCode">): void {
    const failed = !ok || Boolean(exitCode);
    this.statusIcon.replaceWith(failed ? icon("error", "Failed") : icon(ICONS[this.call.kind], "Done"));
    this.node.classList.toggle("failed", failed);
    fill(this.summary, ...withCode(summary));
    this.diff = diff;
    // What streamed may be longer than the end that comes with the result.
    if (!this.output.includes(output.trim())) this.output = output;
    this.node.classList.toggle("bare", !diff && !this.output);
    if (!failed && !this.toggledByUser) this.node.open = false;
    if (this.node.open) this.schedule();
  }

  /** Draws the body only while it is open, since a long task has thousands of calls. */
  private drawBody(): void {
    if (!this.node.open) return;
    const old = this.body?.querySelector("pre");
    const scrolledUp = old && old.scrollHeight - old.scrollTop - old.clientHeight > 8;
    const top = scrolledUp ? old.scrollTop : undefined;
    const output = old ?? element("pre", "output");
    output.textContent = this.output;
    output.hidden = !this.output;
    this.body ??= this.node.appendChild(element("div", {}, output));
    if (this.diff && !this.body.querySelector(".diff")) this.body.append(drawDiff(this.diff));
    output.scrollTop = top ?? output.scrollHeight;
  }
}

function openButton(taskId: string): HTMLElement {
  const open = button("link", "Open", () => post({ type: "show", taskId }));
  open.title = "Show this subagent's work";
  return open;
}
