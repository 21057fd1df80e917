// The line under the input: the gauge and the MCP servers.
import type { Event, StatusResult } from "../src/protocol";
import { button, element, fill, icon } from "./dom";
import { runCommand } from "./host";

export class Footer {
  private readonly usage = element("span", "usage");
  private readonly mcp = button("quiet", "", () => runCommand("tenon.chat.mcp"));
  readonly node = element("div", "footer dim", this.usage, this.mcp);

  constructor() {
    this.setMcp([]);
  }

  clear(): void {
    this.usage.title = "";
  }

  setGauge(gauge: string): void {
    if (gauge !== this.usage.textContent) this.usage.textContent = gauge;
  }

  setUsage({ text }: Event & { type: "usage" }): void {
    this.usage.title = `The model, the share of its window in use, and the task's cost.\nLast turn: ${text}`;
  }

  setMcp(servers: StatusResult["mcp"]): void {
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
