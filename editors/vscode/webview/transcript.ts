// Draws a task's events, in order.
import type { Event, ImageArgument, TaskState, TurnEnded } from "../src/protocol";
import { approvalCard, questionCard } from "./cards";
import { button, copyButton, disclosure, element, iconButton, note } from "./dom";
import type { Drafts } from "./drafts";
import { endingCard } from "./endingCard";
import { post } from "./host";
import { thumbnail } from "./images";
import { Markdown } from "./markdown";
import { ToolCall } from "./toolCall";

const PAGE_ENTRIES = 50;
// A history has no `step_started`, so the others must also keep a retry from taking back earlier replies.
const STEP_BOUNDS = new Set([
  "step_started",
  "turn_started",
  "tool_started",
  "question_asked",
  "todos",
  "usage",
]);

export class Transcript {
  // A log is a live region by default, which would read out every token.
  readonly node = element("div", {
    className: "transcript",
    role: "log",
    ariaLive: "off",
    ariaLabel: "Task",
  });
  private stream: { type: "text" | "thinking"; markdown: Markdown } | undefined;
  private step: HTMLElement[] = []; // what a retry takes back
  private readonly calls = new Map<string, ToolCall>(); // those that run
  private allCalls: ToolCall[] = [];
  private readonly queued = new Map<number, HTMLElement>();
  private turns = 0;
  private readonly approvals = new Map<string, HTMLElement>();
  private readonly questions = new Map<string, HTMLElement>();
  private prompt: HTMLElement | undefined;
  private lastReply: HTMLElement | undefined; // of the running turn
  private ending: HTMLElement | undefined;
  private checkedReceipt: HTMLElement | undefined; // the newest one that names checks
  private lossWarnings: HTMLElement[] = [];
  private inTurn = false;

  constructor(private readonly drafts: Drafts) {}

  clear(): void {
    this.endTurn();
    this.node.replaceChildren();
    this.queued.clear();
    this.allCalls = [];
    this.turns = 0;
    this.lossWarnings = [];
    this.checkedReceipt = undefined;
  }

  /** Keeps what the user has opened or typed, and the heights of the pages that are out of sight. */
  redraw(draw: () => void): void {
    const heights = [...this.node.children].map((page) => page.clientHeight);
    const thoughts = [...this.node.querySelectorAll<HTMLDetailsElement>(".thinking")];
    const calls = this.allCalls;
    const approvals = new Map(this.approvals);
    this.clear();
    draw();
    this.node.querySelectorAll<HTMLElement>(".page").forEach((page, index) => {
      if (heights[index]) page.style.containIntrinsicBlockSize = `auto ${heights[index]}px`;
    });
    this.node.querySelectorAll<HTMLDetailsElement>(".thinking").forEach((thought, index) => {
      thought.open = thoughts[index]?.open ?? false;
    });
    calls.forEach((old, index) => this.allCalls[index]?.copyOpenState(old));
    for (const [id, card] of approvals) {
      this.approvals.get(id)?.replaceWith(card);
      if (this.approvals.has(id)) this.approvals.set(id, card);
    }
  }

  setState(state: TaskState | undefined): void {
    const isIdle = state !== undefined && !state.running && !state.elsewhere;
    this.node.classList.toggle("rewindable", isIdle && !state.parent);
    for (const [number, mark] of this.queued) mark.hidden = !state?.queued.some(({ id }) => id === number);
  }

  hasApproval(id: string): boolean {
    return this.approvals.has(id);
  }

  showApproval(): void {
    [...this.approvals.values()][0]?.scrollIntoView({ block: "nearest" });
  }

  /** A reply that is streaming goes on above the card. */
  showReport(card: HTMLElement): void {
    this.place(card);
  }

  /** Marks a last turn that has no end. */
  showUnfinished(elsewhere: boolean): void {
    if (elsewhere) this.add(note("remote", "This turn is running in another Tenon. You can follow it here."));
    else this.interrupt();
  }

  handleEvent(event: Event): void {
    if (STEP_BOUNDS.has(event.type)) {
      this.endStream();
      this.step = [];
    }
    switch (event.type) {
      case "turn_started":
        this.interrupt();
        this.ending?.querySelector(".actions")?.remove();
        this.inTurn = true;
        this.prompt = this.add(userMessage(event.prompt, event.attachments, event.mode === "plan"));
        this.prompt.prepend(rewindButton(String(++this.turns)));
        break;
      case "user_said":
        this.prompt = this.place(userMessage(event.text, event.attachments)); // The reply above it may still be streaming.
        if (event.queued) this.prompt.prepend(rewindButton(`m${event.queued}`));
        this.queued.get(event.queued)?.remove();
        this.queued.set(event.queued, this.prompt.appendChild(queueMark(event.queued)));
        break;
      case "text":
      case "thinking":
        this.streamOf(event.type).add(event.text);
        break;
      case "retrying":
        this.endStream();
        for (const node of this.step.splice(0)) node.remove();
        break;
      case "tool_started": {
        const call = new ToolCall(event);
        this.allCalls.push(call);
        this.calls.set(event.id, call);
        this.add(call.node);
        break;
      }
      case "tool_output":
        this.calls.get(event.id)?.addOutput(event.text);
        break;
      case "tool_finished":
        this.calls.get(event.id)?.finish(event);
        this.calls.delete(event.id);
        break;
      case "approval_asked":
        this.approvals.get(event.approval.id)?.remove();
        this.approvals.set(event.approval.id, this.add(approvalCard(event.approval, this.drafts)));
        break;
      case "approval_settled":
        this.approvals.get(event.id)?.remove();
        this.approvals.delete(event.id);
        break;
      case "question_asked":
        this.questions.set(event.id, this.add(questionCard(event)));
        break;
      case "question_settled":
        this.closeQuestion(event.id);
        if (event.answer !== null) this.add(userMessage(event.answer));
        break;
      case "notice":
        this.addNotice(event);
        break;
      case "turn_ended":
        this.endTurn();
        if (event.text) this.addReceipt(event);
        if (event.outcome === "cancelled") this.add(note("circle-slash", "Stopped."));
        else if (event.outcome !== "done") this.ending = this.add(endingCard(event));
        break;
    }
  }

  private addNotice({ topic, level, text }: Extract<Event, { type: "notice" }>): void {
    if (topic === "stale_receipt" && this.checkedReceipt) {
      markStale(this.checkedReceipt, text);
    } else if (topic === "edits_back" && this.lossWarnings.length) {
      // A window that reloads slowly takes its unsaved text away for a while, and nothing was lost.
      for (const warning of this.lossWarnings.splice(0)) warning.remove();
    } else {
      const node = this.add(note(level, text));
      if (topic === "lost_edit") this.lossWarnings.push(node);
    }
  }

  /** Ends a turn whose end never came. */
  interrupt(): void {
    if (!this.inTurn) return;
    this.endTurn();
    this.add(note("debug-disconnect", "This turn was interrupted. A message goes on with it."));
  }

  /** Events only name images, so only the page that sent them can show them. */
  showImages(images: ImageArgument[]): void {
    if (images.length) this.prompt?.append(element("div", "chips", ...images.map(thumbnail)));
  }

  private addReceipt(ending: TurnEnded): void {
    const receipt = this.add(element("div", "receipt", note(receiptKind(ending), ending.text)));
    if (ending.checks.length) this.checkedReceipt = receipt;
  }

  private endTurn(): void {
    this.endStream();
    this.inTurn = false;
    this.lastReply?.classList.add("final");
    this.lastReply = undefined;
    for (const call of this.calls.values())
      call.finish({ ok: false, summary: "stopped", diff: "", output: "", exitCode: null });
    for (const card of this.approvals.values()) card.remove();
    for (const id of this.questions.keys()) this.closeQuestion(id);
    this.calls.clear();
    this.approvals.clear();
  }

  private closeQuestion(id: string): void {
    const card = this.questions.get(id);
    card?.querySelector(".options")?.remove();
    card?.classList.remove("asking");
    this.questions.delete(id);
  }

  private streamOf(type: "text" | "thinking"): Markdown {
    if (this.stream?.type === type) return this.stream.markdown;
    const markdown = new Markdown();
    const node = type === "text" ? element("div", "reply") : disclosure("thinking", "Thinking");
    node.append(markdown.node);
    if (type === "text") {
      node.append(copyButton("Copy the reply", () => post({ type: "copy", text: markdown.source.trim() })));
      this.lastReply = node;
    }
    this.step.push(this.add(node));
    this.stream = { type, markdown };
    return markdown;
  }

  private endStream(): void {
    this.stream?.markdown.finish();
    this.stream = undefined;
  }

  private add(node: HTMLElement): HTMLElement {
    this.endStream();
    return this.place(node);
  }

  /** Entries are grouped in pages, so that the browser can skip those out of sight. */
  private place(node: HTMLElement): HTMLElement {
    let page = this.node.lastElementChild;
    if (!page || page.childElementCount >= PAGE_ENTRIES) page = this.node.appendChild(element("div", "page"));
    return page.appendChild(node);
  }
}

function receiptKind({ checks, newErrors, refused }: TurnEnded): string {
  if (refused.length || newErrors.length || checks.some(({ status }) => status !== "passed"))
    return "warning";
  return checks.length ? "pass" : "info";
}

function markStale(receipt: HTMLElement, reason: string): void {
  receipt.classList.add("stale");
  receipt.append(note("history", reason));
}

function userMessage(text: string, attachments: string[] = [], plan = false): HTMLElement {
  return element(
    "div",
    "said",
    element("h2", "unseen", "You"),
    plan && element("span", "badge", "Plan"),
    element("div", "words", text),
    attachments.length > 0 && element("div", "words dim", `Attached: ${attachments.join(", ")}`),
  );
}

function rewindButton(address: string): HTMLElement {
  const made = iconButton("history", "Rewind to before this message", () =>
    post({ type: "rewind", address }),
  );
  made.classList.add("rewind");
  return made;
}

function queueMark(id: number): HTMLElement {
  const takeBack = button("link", "Take Back", () => post({ type: "say", text: `/unqueue ${id}` }));
  return element("div", "queued", note("watch", "Queued"), takeBack);
}
