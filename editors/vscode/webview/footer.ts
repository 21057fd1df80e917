// The line under the input: the model, the task's usage and the MCP servers.
import type { StatusResult, UsageEvent } from "../src/protocol";
import { button, element, fill, icon } from "./dom";
import { commandButton, runCommand } from "./host";

export class Footer {
  private readonly modelName = element("span", "clipped", "Model");
  private readonly model = button("quiet model", [this.modelName, icon("chevron-down")], () =>
    runCommand("tenon.chat.model"),
  );
  private readonly usage = element("span", "usage");
  private readonly mcp = commandButton("quiet", "", "tenon.chat.mcp");
  readonly node = element("div", "footer dim", this.model, this.usage, this.mcp);

  constructor() {
    this.setMcp([]);
  }

  clear(): void {
    this.usage.title = "";
  }

  setModel(name: string): void {
    this.modelName.textContent = name || "Model";
    this.model.title = `Choose the model. The next message goes to ${name || "the service's default"}.`;
  }

  setGauge(gauge: string): void {
    if (gauge !== this.usage.textContent) this.usage.textContent = gauge;
  }

  setUsage({ text }: UsageEvent): void {
    this.usage.title = `The share of the model's window in use, and the task's cost.\nLast turn: ${text}`;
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
