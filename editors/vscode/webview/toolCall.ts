// One tool call: a line that opens to its output or diff.
import type { CallKind } from "../src/protocol";
import { drawDiff } from "./diff";
import { disclosure, element, icon, perFrame } from "./dom";

const KEPT_OUTPUT = 50_000; // characters, from the end
const ICONS: Record<CallKind, string> = {
  read: "file",
  search: "search",
  edit: "edit",
  move: "arrow-right",
  delete: "trash",
  command: "terminal",
  mcp: "plug",
  other: "tools",
};

export class ToolCall {
  readonly node: HTMLDetailsElement;
  private readonly sign = icon("loading", "Running");
  private readonly summary = element("span", "dim");
  private body: HTMLElement | undefined;
  private output = "";
  private diff = "";
  private chosen = false; // The user has opened or closed it.
  private readonly schedule = perFrame(() => this.drawBody());

  constructor(
    private readonly kind: CallKind,
    title: string,
  ) {
    this.node = disclosure("tool bare", this.sign, element("span", "words", title, " ", this.summary));
    this.node.ontoggle = this.schedule;
    this.node.onclick = () => (this.chosen = true);
  }

  addOutput(text: string): void {
    this.output = (this.output + text).slice(-KEPT_OUTPUT);
    this.node.classList.remove("bare");
    if (!this.chosen) this.node.open = true;
    this.schedule();
  }

  finish({
    ok,
    summary,
    diff,
    output,
  }: {
    ok: boolean;
    summary: string;
    diff: string;
    output: string;
  }): void {
    this.sign.replaceWith(ok ? icon(ICONS[this.kind], "Done") : icon("error", "Failed"));
    this.summary.textContent = summary;
    this.diff = diff;
    // What streamed may be longer than the end that comes with the result.
    if (!this.output.includes(output.trim())) this.output = output;
    this.node.classList.toggle("bare", !diff && !this.output);
    if (ok && !this.chosen) this.node.open = false;
    if (this.node.open) this.schedule();
  }

  /** Only while it is open: a long task has thousands of these. */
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
