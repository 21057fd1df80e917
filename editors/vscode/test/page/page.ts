// Runs the chat's real page in jsdom, with the test in the place of the extension.
import { buildSync } from "esbuild";
import { JSDOM } from "jsdom";
import assert from "node:assert/strict";
import type { FromView, ToView } from "../../src/chat/messages";
import type { Approval, Event, HistoryEvent, TaskState } from "../../src/protocol";

const { outputFiles } = buildSync({
  entryPoints: ["webview/main.ts"],
  bundle: true,
  write: false,
  loader: { ".css": "empty" },
});

/** A test names only the fields that matter to it. */
type PartialEvent = {
  [Type in Event["type"]]: Partial<Extract<Event, { type: Type }>> & { type: Type };
}[Event["type"]];

const EVENT_DEFAULTS = {
  attachments: [],
  refused: [],
  fixes: [],
  checks: [],
  newErrors: [],
  options: [],
  subagent: "",
  diff: "",
  output: "",
  text: "",
};
const IDLE = {
  running: false,
  background: [],
  waiting: null,
  parent: "",
  title: "",
  queued: [],
  conflicts: [],
  usage: "",
  activity: "",
  detail: "",
};

export function approvalAsked(fields: Partial<Approval>): PartialEvent {
  const lists = { warnings: [], tips: [], files: [], deleted: [], unsaved: [] };
  return {
    type: "approval_asked",
    approval: { id: "a", diff: "", always: "", ...lists, ...fields } as Approval,
  };
}

export class Page {
  /** What the page has told the extension since it was ready. */
  readonly posted: FromView[] = [];
  isDrafting = false;
  readonly window = new JSDOM("", {
    url: "https://view.test/",
    runScripts: "outside-only",
    pretendToBeVisual: true,
  }).window;

  /** `saved` is the state that VS Code keeps for the page. */
  constructor(public saved?: unknown) {
    // jsdom has no layout.
    this.window.ResizeObserver = class {
      observe(): void {}
    };
    this.window.Element.prototype.checkVisibility = () => true;
    this.window.acquireVsCodeApi = () => ({
      postMessage: (message: FromView) => this.hear(message),
      getState: () => this.saved,
      setState: (state: unknown) => (this.saved = JSON.parse(JSON.stringify(state)) as unknown),
    });
    for (const { text } of outputFiles) this.window.eval(text);
    assert.deepEqual(this.posted.splice(0), [{ type: "ready" }]);
  }

  private hear(message: FromView): void {
    if (message.type === "drafting") this.isDrafting = true;
    else this.posted.push(JSON.parse(JSON.stringify(message)) as FromView);
  }

  get input(): HTMLTextAreaElement {
    return this.find("textarea") as HTMLTextAreaElement;
  }

  receive(...data: ToView[]): void {
    this.window.dispatchEvent(new this.window.MessageEvent("message", { data, origin: this.window.origin }));
  }

  events(...events: PartialEvent[]): void {
    for (const event of events)
      this.receive({ type: "event", event: { ...EVENT_DEFAULTS, ...event } as Event });
  }

  /** Opens a task, as the extension does, and draws these events as its history. */
  open(taskId: string | undefined, ...past: PartialEvent[]): void {
    this.receive({ type: "task", taskId });
    if (!taskId) return;
    const history = {
      type: "history",
      events: past.map((event) => ({ ...EVENT_DEFAULTS, ...event })),
      state: IDLE,
    };
    this.receive({ type: "event", event: history as unknown as HistoryEvent });
  }

  state(state: Partial<TaskState>): void {
    this.receive({ type: "state", state: { ...IDLE, ...state } as TaskState });
  }

  /** Returns the elements that match and are not hidden. */
  findAll(selector: string): HTMLElement[] {
    const matches = [...this.window.document.querySelectorAll<HTMLElement>(selector)];
    return matches.filter((match) => !match.closest("[hidden]"));
  }

  find(selector: string): HTMLElement {
    return this.findAll(selector)[0] ?? assert.fail(`The page shows no ${selector}.`);
  }

  texts(selector: string): string[] {
    return this.findAll(selector).map((match) => match.textContent);
  }

  click(label: string): void {
    const button = this.findAll("button").find((match) => (match.ariaLabel ?? match.textContent) === label);
    (button ?? assert.fail(`The page shows no button "${label}".`)).click();
  }

  type(text: string, field: HTMLInputElement | HTMLTextAreaElement = this.input): void {
    field.value = text;
    field.dispatchEvent(new this.window.Event("input"));
  }

  pressEnter(options: KeyboardEventInit = {}): void {
    this.input.dispatchEvent(new this.window.KeyboardEvent("keydown", { key: "Enter", ...options }));
  }

  nextFrame(): Promise<number> {
    return new Promise((resolve) => this.window.requestAnimationFrame(resolve));
  }
}
