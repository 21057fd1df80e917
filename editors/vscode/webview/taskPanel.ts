// What stays in sight above the input: todos, background commands and changed files.
import type { FileRow } from "../src/chat/messages";
import type { TaskState, Todo } from "../src/protocol";
import { button, count, disclosure, element, icon, iconButton, withCode } from "./dom";
import { runCommand, post } from "./host";

export class TaskPanel {
  private readonly todoTitle = element("span", "clipped");
  private readonly todoList = element("ul", { ariaLabel: "Todos" });
  private readonly todos = disclosure("todos", this.todoTitle);
  private readonly commands = element("ul", { ariaLabel: "Background commands" });
  private drawnCommands = "";
  private readonly fileTitle = element("span", "clipped");
  private readonly fileList = element("ul", { ariaLabel: "Changed files" });
  private readonly diff = iconButton("diff-multiple", "Show all changes", () =>
    runCommand("tenon.chat.diff"),
  );
  private readonly undo = iconButton("discard", "Undo the last turn", () => runCommand("tenon.chat.undo"));
  private readonly redo = iconButton("redo", "Redo", () => runCommand("tenon.chat.redo"));
  private readonly undoAll = button("link", "Undo the whole task", () =>
    post({ type: "say", text: "/undo all" }),
  );
  private readonly changes = element("div", "changes");

  readonly node = element("div", "task-panel", this.todos, this.commands, this.changes);

  constructor() {
    const files = disclosure("files", this.fileTitle);
    files.append(this.fileList, this.undoAll);
    this.todos.append(this.todoList);
    this.changes.append(files, element("div", "buttons", this.diff, this.undo, this.redo));
    this.clear();
  }

  get hasChanges(): boolean {
    return this.fileList.hasChildNodes();
  }

  clear(): void {
    this.setTodos([]);
    this.setChanges([]);
  }

  setState(state: TaskState | undefined): void {
    this.setCommands(state?.background ?? []);
    this.undo.disabled = !state?.canUndo;
    this.undoAll.disabled = !state?.canUndo;
    this.redo.disabled = !state?.canRedo;
    this.changes.hidden = !this.hasChanges && !state?.canRedo;
    const title = changesTitle(this.fileList.childElementCount, state?.undone ?? false);
    if (title !== this.fileTitle.textContent) this.fileTitle.textContent = title;
  }

  setTodos(items: Todo[]): void {
    const doneCount = items.filter(({ done }) => done).length;
    const next = items.find(({ done }) => !done);
    this.todos.hidden = !items.length;
    this.todoTitle.textContent = `Todos ${doneCount}/${items.length} `;
    if (next?.text) this.todoTitle.append(element("span", "dim", ...withCode(`· ${next.text}`)));
    this.todoList.replaceChildren(...items.map(todoRow));
  }

  private setCommands(running: TaskState["background"]): void {
    // Drawing the same rows again would take the focus from their buttons.
    const key = JSON.stringify(running);
    if (key === this.drawnCommands) return;
    this.drawnCommands = key;
    this.commands.replaceChildren(...running.map(({ id, command }) => commandRow(id, command)));
  }

  setChanges(files: FileRow[]): void {
    for (const control of [this.diff, this.undo, this.undoAll]) control.hidden = !files.length;
    this.fileList.replaceChildren(...files.map(fileRow));
  }
}

function changesTitle(fileCount: number, isUndone: boolean): string {
  if (fileCount) return `${count(fileCount, "file")} changed`;
  return isUndone ? "Changes undone" : "No files changed";
}

function todoRow({ done, text }: Todo): HTMLElement {
  const sign = done ? icon("pass", "Done") : icon("circle-large-outline", "To do");
  return element("li", done ? "dim" : "", sign, element("span", "words", ...withCode(text)));
}

function commandRow(id: number, command: string): HTMLElement {
  const label = element("span", { className: "clipped command", title: command }, command);
  const stop = iconButton("stop-circle", `Stop ${command}`, () => post({ type: "stop", id }));
  return element("li", {}, icon("terminal"), label, stop);
}

function fileRow({ path, uri, summary }: FileRow): HTMLElement {
  const cut = Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\"));
  const label = [
    icon("diff-single"),
    element("span", "clipped name", path.slice(cut + 1)),
    element("span", "clipped dim folder", path.slice(0, Math.max(cut, 0))),
    element("span", "clipped dim", summary),
  ];
  const row = button("quiet", label, () => post({ type: "diff", uri }));
  row.title = `Show the changes to ${path} (${summary})`;
  return element("li", {}, row);
}
