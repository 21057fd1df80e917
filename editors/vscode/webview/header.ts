// The open task's title, or for a subagent the way back to its task.
import type { TaskState } from "../src/protocol";
import { button, element, fill, icon, iconButton, withCode } from "./dom";
import { post, runCommand } from "./host";

export class Header {
  private parent = "";
  private readonly title = element("h1", "clipped");
  private readonly back = button("link", [icon("arrow-left"), "Back to the task"], () =>
    post({ type: "show", taskId: this.parent }),
  );
  private readonly rename = iconButton("edit", "Rename the task", () => runCommand("tenon.chat.rename"));
  readonly node = element("header", { hidden: true }, this.back, this.title, this.rename);

  /** The title stays while the server is down. */
  show(state: TaskState | undefined): void {
    if (!state) return;
    this.parent = state.parent;
    this.node.hidden = !state.title && !state.parent;
    this.back.hidden = !state.parent;
    this.rename.hidden = state.parent !== "";
    if (state.title === this.title.title) return;
    this.title.title = state.title;
    fill(this.title, ...withCode(state.title));
  }

  clear(): void {
    this.node.hidden = true;
  }
}
