// The line under the input: the gauge and the MCP servers.
import type { StatusResult, UsageEvent } from "../src/protocol";
import { element, fill, icon } from "./dom";
import { commandButton } from "./host";

export class Footer {
  private readonly usage = element("span", "usage");
  private readonly mcp = commandButton("quiet", "", "tenon.chat.mcp");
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

  setUsage({ text }: UsageEvent): void {
    this.usage.title = `The model, the share of its window in use, and the task's cost.\nLast turn: ${text}`;
  }

  setMcp(servers: StatusResult["mcp"]): void {
    const ready = servers.filter(({ state }) => state === "ready").length;
    const failed = servers.some(({ state }) => state === "failed");
    this.mcp.hidden = !servers.length;
    this.mcp.title = servers.map(({ name, state }) => `${name}: ${state}`).join("\n");
    const sign = failed ? icon("warning", "A server failed") : icon("plug");
    fill(this.mcp, sign, `MCP ${ready}/${servers.length}`);
  }
}
