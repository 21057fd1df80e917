// API keys, in VS Code's secret storage. Each is for one address, so a changed URL gets no key.
import * as vscode from "vscode";
import { registerCommand, subscriptions } from "./subscriptions";
import { notify } from "./notifications";
import type { ProviderAddress, Notifications } from "./protocol";
import type { Server } from "./server";

type Keys = Notifications["tenon/keys"]["keys"];

export function manageKeys(server: Server, secrets: vscode.SecretStorage): void {
  const stored = async (): Promise<Keys> => JSON.parse((await secrets.get("keys")) ?? "[]") as Keys;
  const send = async (): Promise<void> => server.keysChanged(await stored());

  async function storeKey(address: ProviderAddress, key: string): Promise<void> {
    const others = (await stored()).filter((entry) => !sameAddress(entry, address));
    await secrets.store("keys", JSON.stringify(key ? [...others, { ...address, key }] : others));
    await send();
  }

  async function setKey(): Promise<void> {
    const address = await chooseAddress(server);
    if (!address) return;
    const typed = await vscode.window.showInputBox({
      title: `API key for ${address.url}`,
      prompt: "It is kept in VS Code's secret storage. Leave it empty to delete the stored key.",
      password: true,
      ignoreFocusOut: true,
    });
    if (typed === undefined) return;
    const key = typed.trim();
    await storeKey(address, key);
    void notify("Information", `Tenon ${key ? "stored" : "deleted"} the key for ${address.url}.`);
  }

  server.afterStart(send);
  registerCommand("tenon.setKey", setKey);
  registerCommand("tenon.storeKey", storeKey);
  subscriptions.push(secrets.onDidChange(send));
}

async function chooseAddress(server: Server): Promise<ProviderAddress | undefined> {
  const { provider, url, suggestAddress } = await server.request("tenon/status", {});
  const agentAddress = { provider, url };
  const items = [];
  if (url) items.push({ label: "Agent", description: url, address: agentAddress });
  if (suggestAddress.url && !sameAddress(suggestAddress, agentAddress))
    items.push({ label: "Suggestions", description: suggestAddress.url, address: suggestAddress });
  if (!items.length) throw new Error(`The ${provider} provider needs no key.`);
  const picked =
    items.length > 1 ? await vscode.window.showQuickPick(items, { title: "Which key?" }) : items[0];
  return picked?.address;
}

function sameAddress(first: ProviderAddress, second: ProviderAddress): boolean {
  return first.provider === second.provider && first.url === second.url;
}
