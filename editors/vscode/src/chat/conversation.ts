// The task that the view shows: keeps the page in step with the server, and acts on that task.
import * as vscode from "vscode";
import { messageOf } from "../notices";
import type { Mode, Rewound, TaskEvent } from "../protocol";
import type { Server, ServerState } from "../server";
import type { Draft, Excerpt } from "./messages";
import { Turns } from "./turns";
import type { ChatView } from "./view";

const CHANGES_PAUSE_MS = 200;

export class Conversation {
  readonly turns = new Turns();
  taskId: string | undefined;
  mode: Mode;

  private readonly known = new Set<string>();
  private undos = 0;
  /** Its last turn may have gone on in another Tenon since it was drawn. */
  private unfinished = false;
  private changesTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly server: Server,
    private readonly view: ChatView,
    private readonly memory: vscode.Memento,
  ) {
    this.taskId = memory.get("chat.task");
    this.mode = memory.get("chat.mode", "act");
    if (this.taskId) this.known.add(this.taskId);
  }

  /** Tells a new page everything. */
  greet(): void {
    this.view.post({ type: "mode", mode: this.mode });
    this.serverIs(this.server.state);
  }

  serverIs(state: ServerState): void {
    this.view.post({
      type: "server",
      state: state.name,
      problem: state.name === "down" ? state.problem : "",
    });
    if (state.name === "running") {
      void this.redraw();
      void this.refreshStatus();
    } else this.turns.clear();
    this.postTurns();
  }

  take(event: TaskEvent): void {
    // A task begun anywhere in this window, such as by a code action, comes to the front.
    if (event.type === "turn_started" && !this.known.has(event.taskId)) {
      this.turnTo(event.taskId);
      void this.view.reveal();
    }
    if (this.turns.follow(event)) this.postTurns();
    if (event.taskId !== this.taskId) return;
    this.view.post({ type: "event", event });
    const edited = event.type === "tool_finished" && event.diff !== "";
    if (edited) this.undos = 0;
    if (edited || event.type === "history" || event.type === "turn_ended") this.refreshChanges();
    if (event.type === "history") {
      const last = event.events.findLast(({ type }) => type === "turn_started" || type === "turn_ended");
      this.unfinished = !event.running && last?.type === "turn_started";
    } else if (event.type === "turn_started" && this.unfinished) void this.redraw();
    if (event.type === "turn_ended") void this.refreshStatus();
  }

  /** Without an id, the next message starts a task. A running turn goes on out of sight. */
  async show(taskId: string | undefined): Promise<void> {
    this.turnTo(taskId);
    await this.redraw();
  }

  setMode(mode: Mode): void {
    this.mode = mode;
    void this.memory.update("chat.mode", mode);
    this.view.post({ type: "mode", mode });
  }

  async send({ text, excerpts, images }: Draft): Promise<void> {
    // During a turn the server passes on only the prompt.
    const running = this.turns.has(this.taskId);
    if (running && images.length)
      throw new Error("Images go with a message that starts a turn. Wait for this turn, or cancel it.");
    const quoted = excerpts.map(quote).join("\n\n");
    const named = excerpts.map(({ label }) => `Selection: ${label}`).join("\n");
    await this.server.execute("tenon.task", {
      taskId: this.taskId,
      prompt: `${text}\n\n${running ? quoted : named}`.trim(),
      context: quoted,
      mode: this.mode,
      images,
    });
  }

  async cancel(): Promise<void> {
    await this.server.execute("tenon.cancel", {
      taskId: this.turns.has(this.taskId) ? this.taskId : undefined,
    });
  }

  async undo(all = false): Promise<void> {
    await this.rewound(await this.server.execute("tenon.undo", { taskId: this.shown(), all }), 1);
  }

  async redo(): Promise<void> {
    await this.rewound(await this.server.execute("tenon.redo", { taskId: this.shown() }), -1);
  }

  shown(): string {
    if (!this.taskId) throw new Error("No task is open. Start one, or pick one from the history.");
    return this.taskId;
  }

  async refreshStatus(): Promise<void> {
    // Settings that cannot be read are reported by the next turn.
    const status = await this.server.request("tenon/status", {}).catch(() => undefined);
    if (status) this.view.post({ type: "status", model: status.model, mcp: status.mcp });
  }

  dispose(): void {
    clearTimeout(this.changesTimer);
  }

  private turnTo(taskId: string | undefined): void {
    this.taskId = taskId;
    this.undos = 0;
    this.unfinished = false;
    if (taskId) this.known.add(taskId);
    void this.memory.update("chat.task", taskId);
    this.view.post({ type: "clear" });
    this.postTurns();
  }

  private async redraw(): Promise<void> {
    const taskId = this.taskId;
    if (!taskId) return;
    try {
      await this.server.request("tenon/history", { taskId });
    } catch (error) {
      if (taskId !== this.taskId || this.server.state.name !== "running") return;
      // It has expired, or it ended before anything was stored.
      this.turnTo(undefined);
      this.view.post({ type: "problem", text: messageOf(error) });
    }
  }

  private async rewound({ message, complete }: Rewound, undos: number): Promise<void> {
    this.undos = Math.max(this.undos + undos, 0);
    this.view.deliver({
      type: "event",
      event: { type: "notice", text: message, level: complete ? "info" : "warning" },
    });
    this.refreshChanges();
    await this.view.reveal();
  }

  private refreshChanges(): void {
    clearTimeout(this.changesTimer);
    this.changesTimer = setTimeout(() => void this.postChanges(), CHANGES_PAUSE_MS);
  }

  private async postChanges(): Promise<void> {
    const taskId = this.taskId;
    if (!taskId) return;
    try {
      const changed = await this.server.request("tenon/changes", { taskId });
      const files = changed.map(({ path, uri, summary }) => ({ path, uri, summary }));
      if (taskId === this.taskId) this.view.post({ type: "changes", files, undone: this.undos > 0 });
    } catch (error) {
      this.server.output.warn(messageOf(error));
    }
  }

  private postTurns(): void {
    const all = this.turns.list();
    this.view.post({ type: "others", tasks: all.filter(({ id }) => id !== this.taskId) });
    this.view.badge(all.filter(({ waiting }) => waiting).length);
  }
}

function quote({ label, text }: Excerpt): string {
  return `<selection from=${JSON.stringify(label)}>\n${text}\n</selection>`;
}
