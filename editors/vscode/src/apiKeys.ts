// API keys, in VS Code's secret storage. Each is for one address, so a changed URL gets no key.
import * as vscode from "vscode";
import { command } from "./commands";
import { notify } from "./notifications";
import type { ProviderAddress, Notifications } from "./protocol";
import type { Server } from "./server";

type Keys = Notifications["tenon/keys"]["keys"];

export function manageKeys(server: Server, secrets: vscode.SecretStorage): vscode.Disposable {
  const stored = async (): Promise<Keys> => JSON.parse((await secrets.get("keys")) ?? "[]") as Keys;
  const send = async (): Promise<void> => server.keysChanged(await stored());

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
    const others = (await stored()).filter((one) => !sameAddress(one, address));
    await secrets.store("keys", JSON.stringify(key ? [...others, { ...address, key }] : others));
    await send();
    void notify("Information", `Tenon ${key ? "stored" : "deleted"} the key for ${address.url}.`);
  }

  server.afterStart(send);
  return vscode.Disposable.from(command("tenon.setKey", setKey), secrets.onDidChange(send));
}

async function chooseAddress(server: Server): Promise<ProviderAddress | undefined> {
  const { provider, url, suggestAddress } = await server.request("tenon/status", {});
  const items = [
    { label: "Agent", address: { provider, url } },
    { label: "Suggestions", address: suggestAddress },
  ]
    .filter(({ address }, index) => address.url && !(index && sameAddress(address, { provider, url })))
    .map((item) => ({ ...item, description: item.address.url }));
  if (!items.length) throw new Error(`The ${provider} provider needs no key.`);
  return (items.length > 1 ? await vscode.window.showQuickPick(items, { title: "Which key?" }) : items[0])
    ?.address;
}

function sameAddress(one: ProviderAddress, other: ProviderAddress): boolean {
  return one.provider === other.provider && one.url === other.url;
}
