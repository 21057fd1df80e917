// Runs the chat's real page in jsdom, with the test in the place of the extension.
import { buildSync } from "esbuild";
import { JSDOM } from "jsdom";
import assert from "node:assert/strict";
import type { FromView, ToView } from "../../src/chat/messages";
import type { Event, TaskState } from "../../src/protocol";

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
  options: [],
  subagent: "",
  diff: "",
  output: "",
  text: "",
};
const IDLE = { running: false, waiting: null, parent: "", queued: [], gauge: "", activity: "", detail: "" };

export class Page {
  /** What the page has told the extension since it was ready. */
  readonly posted: FromView[] = [];
  readonly window = new JSDOM("", {
    url: "https://view.test/",
    runScripts: "outside-only",
    pretendToBeVisual: true,
  }).window;

  constructor() {
    // jsdom has no layout.
    this.window.ResizeObserver = class {
      observe(): void {}
    };
    this.window.Element.prototype.checkVisibility = () => true;
    this.window.acquireVsCodeApi = () => ({
      postMessage: (message: unknown) => this.posted.push(JSON.parse(JSON.stringify(message)) as FromView),
      getState() {},
      setState() {},
    });
    for (const { text } of outputFiles) this.window.eval(text);
    assert.deepEqual(this.posted.splice(0), [{ type: "ready" }]);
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

  type(text: string): void {
    this.input.value = text;
    this.input.dispatchEvent(new this.window.Event("input"));
  }

  pressEnter(options: KeyboardEventInit = {}): void {
    this.input.dispatchEvent(new this.window.KeyboardEvent("keydown", { key: "Enter", ...options }));
  }

  nextFrame(): Promise<number> {
    return new Promise((resolve) => this.window.requestAnimationFrame(resolve));
  }
}
