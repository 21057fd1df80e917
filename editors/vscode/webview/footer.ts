// The line under the input: tokens, cost and the MCP servers.
import type { Event, Status } from "../src/protocol";
import { button, element, fill, icon } from "./dom";
import { run } from "./host";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export class Footer {
  private readonly usage = element("span", "usage");
  private readonly mcp = button("quiet", "", () => run("tenon.chat.mcp"));
  readonly node = element("div", "footer dim", this.usage, this.mcp);

  constructor() {
    this.setMcp([]);
  }

  clear(): void {
    this.usage.textContent = this.usage.title = "";
  }

  setUsage({ task, context, window, text }: Event & { type: "usage" }): void {
    const parts = [`${compact.format(task.input)} in`, `${compact.format(task.output)} out`];
    if (task.cost !== null)
      parts.push(`${task.atLeast ? "at least " : ""}$${task.cost.toFixed(task.cost >= 0.1 ? 2 : 4)}`);
    if (window) parts.push(`${Math.ceil((100 * context) / window)}% of context`);
    this.usage.textContent = parts.map((part) => part.replaceAll(" ", "\u00a0")).join(" · ");
    this.usage.title = `Last turn: ${text}`;
  }

  setMcp(servers: Status["mcp"]): void {
    const ready = servers.filter(({ state }) => state === "ready").length;
    const failed = servers.some(({ state }) => state === "failed");
    this.mcp.hidden = !servers.length;
    this.mcp.title = servers.map(({ name, state }) => `${name}: ${state}`).join("\n");
    fill(
      this.mcp,
      failed ? icon("warning", "A server failed") : icon("plug"),
      `MCP ${ready}/${servers.length}`,
    );
  }
}
