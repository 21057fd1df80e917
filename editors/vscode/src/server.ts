// The connection to the server, through `tenon serve`. Handlers and listeners outlive a restart.
import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  LanguageClient,
  RevealOutputChannelOn,
  ShowMessageNotification,
  State,
  type StaticFeature,
} from "vscode-languageclient/node";
import { CELL_SCHEME, isCell, SCHEMES } from "./buffers/documents";
import { Heartbeat } from "./heartbeat";
import { messageOf, notify } from "./notifications";
import { findProgram, NotInstalled } from "./program";
import type { AnswerArgument, AnswerResult, ClientRequests, Commands, Notifications } from "./protocol";
import type { ServerNotifications, ServerRequests, ServerState } from "./protocol";
import { serverSettings, spellingProblem } from "./settings";
import { subscriptions } from "./subscriptions";
import type { GhostTextRequest } from "./suggest/ghostText";
import { RELEASE, versionWarning } from "./version";

const LEVELS = ["Error", "Warning"] as const; // in the order of LSP's message types
const MAX_CRASHES = 3; // within the time below; then only the user starts it again
const CRASH_MEMORY_MS = 180_000;

const tenonCapabilities: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { tenon: { version: 1, plugin: "vscode", release: RELEASE } };
    // Progress is drawn from the events.
    if (capabilities.window) capabilities.window.workDoneProgress = false;
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

export class Server {
  readonly output = vscode.window.createOutputChannel("Tenon", { log: true });
  state: ServerState = { name: "starting" };
  /** Runs around each answer to an approval or a question, also one from a code action. */
  aroundAnswer: (answer: AnswerArgument, send: () => Promise<AnswerResult>) => Promise<AnswerResult> = (
    _answer,
    send,
  ) => send();
  /** Whether the server knows this file as an open notebook, and so must not hear of it as text. */
  isNotebookBuffer: (uri: vscode.Uri) => boolean = () => false;
  /** Sees each request for ghost text, and whether it finds any. */
  watchGhostText?: (request: GhostTextRequest) => void;

  private readonly states = new vscode.EventEmitter<ServerState>();
  private readonly settings = new vscode.EventEmitter<void>();
  private readonly fixes = new vscode.EventEmitter<string>();
  private readonly handlers = new Map<string, (params: never) => unknown>();
  private readonly notifications = new vscode.EventEmitter<{ method: string; params: unknown }>();
  private readonly preparations: (() => Promise<void>)[] = [];
  private client: LanguageClient | undefined;
  private starting: Promise<void> = Promise.resolve();
  private crashes: number[] = [];

  /** The server has been told of changed settings or keys. */
  readonly onSettings = this.settings.event;
  /** After any state but "running", what was known of turns, approvals and questions must be read again. */
  readonly onState = this.states.event;
  /** The user has handed a review's finding to the task with this id. */
  readonly onFix = this.fixes.event;

  /** A window that has gone must not keep its stale text in the server, so it leaves until it is back. */
  private readonly heartbeat = vscode.env.remoteName
    ? new Heartbeat({
        ping: () => vscode.commands.executeCommand("vscode.getEditorLayout"),
        onGone: () => void this.leave(),
        onBack: () => void this.start(),
      })
    : undefined;

  constructor() {
    subscriptions.push(vscode.workspace.onDidChangeTextDocument(() => this.heartbeat?.noteSignOfLife()));
  }

  start(): Promise<void> {
    this.starting = this.starting.then(() => this.launch());
    return this.starting;
  }

  async dispose(): Promise<void> {
    this.heartbeat?.dispose();
    await this.stop();
  }

  private async leave(): Promise<void> {
    this.output.info("The window does not answer, so Tenon lets go of its files until it is back.");
    const stopping = this.stop();
    this.setState({ name: "starting" });
    await stopping;
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // Where no shared server could start, ending a turn and its processes can take a few seconds.
    if (client?.isRunning()) await client.dispose(6000).catch((error) => this.warn(error));
  }

  /** Sends a request, which rejects with a message for the user. */
  async request<Method extends keyof ClientRequests>(
    method: Method,
    params: ClientRequests[Method][0],
    token?: vscode.CancellationToken,
  ): Promise<ClientRequests[Method][1]> {
    const client = await this.running();
    // An undefined token would be sent as a second parameter.
    return token ? client.sendRequest(method, params, token) : client.sendRequest(method, params);
  }

  async execute<Name extends keyof Commands>(
    command: Name,
    argument: Commands[Name][0],
  ): Promise<Commands[Name][1]> {
    const send = async <Result>(): Promise<Result> => {
      const client = await this.running();
      return client.sendRequest("workspace/executeCommand", { command, arguments: [argument] });
    };
    if (command !== "tenon.answer") return send();
    return this.aroundAnswer(argument as AnswerArgument, send);
  }

  /** Sends a notification after any pending text changes. It is dropped unless the server is running. */
  async notify<Method extends keyof Notifications>(
    method: Method,
    params: Notifications[Method],
  ): Promise<void> {
    if (!this.client?.isRunning()) return;
    await this.client.sendNotification(method, params).catch((error) => this.warn(error));
  }

  async settingsChanged(): Promise<void> {
    if (this.state.name === "down" || spellingProblem()) return this.start();
    await this.notify("workspace/didChangeConfiguration", { settings: null });
    this.settings.fire();
  }

  async keysChanged(keys: Notifications["tenon/keys"]["keys"]): Promise<void> {
    await this.notify("tenon/keys", { keys });
    this.settings.fire();
  }

  /** Listens to one of the server's notifications. */
  on<Method extends keyof ServerNotifications>(
    method: Method,
    listener: (params: ServerNotifications[Method]) => unknown,
  ): void {
    this.notifications.event((sent) => sent.method === method && listener(sent.params as never));
  }

  /** Answers one of the server's requests. Call this before `start`. */
  handle<Method extends keyof ServerRequests>(
    method: Method,
    handler: (params: ServerRequests[Method][0]) => Promise<ServerRequests[Method][1]>,
  ): void {
    this.handlers.set(method, handler);
  }

  /** Runs after each start, before any request is sent. */
  afterStart(preparation: () => Promise<void>): void {
    this.preparations.push(preparation);
  }

  warn(error: unknown): void {
    this.output.warn(messageOf(error));
  }

  private async running(): Promise<LanguageClient> {
    await this.starting;
    if (this.client?.isRunning()) return this.client;
    throw new Error(
      this.state.name === "down" ? this.state.problem : "The server is restarting. Try again in a moment.",
    );
  }

  private async launch(): Promise<void> {
    this.setState({ name: "starting" });
    await this.stop();
    const problem = spellingProblem();
    if (problem) return this.setState({ name: "down", problem });
    let program;
    try {
      program = await findProgram();
    } catch (error) {
      return this.setState({
        name: "down",
        problem: messageOf(error),
        missing: error instanceof NotInstalled,
      });
    }
    this.output.info(`Starting ${program}`);
    const client = this.makeClient(program);
    this.client = client;
    try {
      await client.start();
      const warning = versionWarning(client.initializeResult?.serverInfo?.version, program);
      if (warning) void notify("Warning", warning);
      await Promise.allSettled(this.preparations.map((prepare) => prepare()));
      this.setState({ name: "running" });
    } catch (error) {
      this.output.error(messageOf(error));
      this.setState({
        name: "down",
        problem: `${program} did not start. Tenon's output says why; \`tenon doctor\` may help.`,
      });
    }
  }

  private makeClient(program: string): LanguageClient {
    const unlessNotebook = async ({ uri }: vscode.TextDocument, send: () => Promise<void>): Promise<void> => {
      if (!this.isNotebookBuffer(uri)) await send();
    };
    const client: LanguageClient = new QuietClient(
      "tenon",
      "Tenon",
      { command: program, args: ["serve"], options: { cwd: homedir() } },
      {
        documentSelector: [...SCHEMES, CELL_SCHEME].map((scheme) => ({ scheme })),
        outputChannel: this.output,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        initializationFailedHandler: () => false,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
        },
        middleware: {
          didOpen: (document, next) => unlessNotebook(document, () => next(document)),
          didChange: (event, next) => unlessNotebook(event.document, () => next(event)),
          didSave: (document, next) => unlessNotebook(document, () => next(document)),
          didClose: (document, next) => unlessNotebook(document, () => next(document)),
          workspace: { configuration: (params) => params.items.map(serverSettings) },
          executeCommand: async (name, args, next): Promise<unknown> => {
            if (name === "tenon.fixFinding") {
              const { taskId } = (await next(name, args)) as { taskId: string };
              return this.fixes.fire(taskId);
            }
            if (name !== "tenon.answer") return next(name, args);
            const send = async (): Promise<AnswerResult> => (await next(name, args)) as AnswerResult;
            return this.aroundAnswer(args[0] as AnswerArgument, send);
          },
          // A task knows a notebook as one file, in which a cell's line numbers mean nothing.
          provideCodeActions: (document, range, context, token, next) =>
            isCell(document.uri) ? null : next(document, range, context, token),
          provideCompletionItem: () => null, // Those are for editors with no ghost text.
          provideInlineCompletionItems: (document, cursor, context, token, next) => {
            const answer = Promise.resolve(next(document, cursor, context, token));
            const found = answer.then(
              (list) => Boolean((Array.isArray(list) ? list : list?.items)?.length),
              () => false,
            );
            const forList = context.selectedCompletionInfo !== undefined;
            this.watchGhostText?.({ document, cursor, forList, found });
            return answer;
          },
        },
      },
    );
    client.registerFeature(tenonCapabilities);
    for (const method of ["tenon/event", "tenon/state", "tenon/review", "tenon/roster", "tenon/inlineEdit"])
      client.onNotification(method, (params: unknown) => this.notifications.fire({ method, params }));
    client.onNotification("tenon/reconnected", () => this.reconnected());
    client.onNotification(ShowMessageNotification.type, ({ type, message }) => {
      void notify(LEVELS[type - 1] ?? "Information", message);
    });
    for (const [method, handler] of this.handlers) {
      client.onRequest(method, async (params: unknown) => {
        await this.heartbeat?.whenPresent();
        // The window may have left the server meanwhile, which has then done without it.
        if (this.client !== client) throw new Error("The window has closed.");
        return handler(params as never);
      });
    }
    client.onDidChangeState(({ oldState, newState }) => {
      if (this.client === client && oldState === State.Running && newState === State.Stopped) this.crashed();
    });
    return client;
  }

  /** The server is a new one. `tenon serve` has sent it the documents, but the old one's turns are gone. */
  private reconnected(): void {
    if (this.state.name !== "running") return;
    this.setState({ name: "starting" });
    this.setState({ name: "running" });
  }

  private crashed(): void {
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_MEMORY_MS), now];
    this.setState({ name: "crashed" });
    if (this.crashes.length <= MAX_CRASHES) return void this.start();
    this.setState({
      name: "down",
      problem: "The server keeps stopping. Tenon's output says why. Your tasks are saved.",
    });
  }

  private setState(state: ServerState): void {
    this.state = state;
    this.states.fire(state);
  }
}

/** Logs its errors only. Tenon tells the user itself, once. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}
