// Chooses the provider and the model. The server says what to ask, and tries a service before it is saved.
import * as vscode from "vscode";
import { notify } from "../notifications";
import type { SetupStep, TryServiceArgument } from "../protocol";
import type { Server } from "../server";
import { getSetting, setProvider, setSetting } from "../settings";
import { escapeIcons } from "./pickers";

export async function pickProvider(server: Server): Promise<void> {
  const provider = await askForProvider(server);
  if (!provider) return;
  let answers: TryServiceArgument | undefined = { provider };
  while (answers) {
    const step = await tryService(server, answers);
    if (step?.next === "done") return save(answers, step);
    answers = step && (await ask(answers, step));
  }
}

export async function pickModel(server: Server, taskId?: string, named?: string): Promise<void> {
  if (named) return useModel(server, named, taskId);
  const { provider, url, model, models } = await server.request("tenon/status", { taskId, listModels: true });
  const anotherProvider = { name: "", label: "Another Provider…", alwaysShow: true };
  const key = { name: "", label: "Set the API Key…", description: "to see the service's models" };
  const items = [
    ...(url && !models.length ? [key] : []),
    ...models.map((name) => ({
      name,
      label: escapeIcons(name),
      description: name === model ? "current" : "",
    })),
    { name: "", label: "Another Model…", alwaysShow: true },
    anotherProvider,
  ];
  const title = `Model (${provider})`;
  const picked = await vscode.window.showQuickPick(items, {
    title,
    placeHolder: "It counts from the next turn",
  });
  if (!picked) return;
  if (picked === anotherProvider) return pickProvider(server);
  if (picked === key)
    return vscode.commands.executeCommand("tenon.setKey").then(() => pickModel(server, taskId));
  const name =
    picked.name || (await vscode.window.showInputBox({ title, prompt: "The model's name", value: model }));
  if (name?.trim()) await useModel(server, name.trim(), taskId);
}

async function useModel(server: Server, model: string, taskId?: string): Promise<void> {
  await setSetting("model", model);
  if (!taskId) return;
  await server.settingsChanged();
  // The setting leaves alone a task that has a model of its own.
  if ((await server.request("tenon/status", { taskId })).model !== model)
    await server.execute("tenon.input", { taskId, prompt: `/model ${model}` });
}

async function askForProvider(server: Server): Promise<string | undefined> {
  const { provider, providers } = await server.request("tenon/status", {});
  const items = providers.map(({ name, description }) => ({
    label: name,
    description: name === provider ? `${description} (current)` : description,
  }));
  const picked = await vscode.window.showQuickPick(items, { title: "Provider", matchOnDescription: true });
  return picked?.label;
}

/** Returns nothing if the user presses Escape meanwhile, which also ends the try. */
async function tryService(server: Server, answers: TryServiceArgument): Promise<SetupStep | undefined> {
  const cancellation = new vscode.CancellationTokenSource();
  const waiting = vscode.window.createQuickPick();
  waiting.title = `Trying ${answers.model || answers.provider}…`;
  waiting.placeholder = "Escape cancels, and changes nothing";
  waiting.busy = true;
  waiting.ignoreFocusOut = true;
  const escaped = new Promise<undefined>((resolve) => waiting.onDidHide(() => resolve(undefined)));
  waiting.show();
  try {
    const trying = server.request("tenon/tryService", answers, cancellation.token);
    const step = await Promise.race([trying, escaped]);
    // Neither a prompt nor a notification can draw code.
    return step && { ...step, message: step.message.replaceAll("`", "") };
  } finally {
    cancellation.cancel();
    waiting.dispose();
  }
}

/** Returns the answers with one more, or nothing after Escape. */
async function ask(answers: TryServiceArgument, step: SetupStep): Promise<TryServiceArgument | undefined> {
  const { provider } = answers;
  if (step.next === "url") {
    const url = await input({ title: `URL of ${provider}`, value: step.url }, step);
    // A key and a model belong to the address that they were given for.
    return url === undefined ? undefined : { provider, url };
  }
  if (step.next === "key") {
    const key = await input({ title: `API key for ${step.url}`, password: true }, step);
    return key === undefined ? undefined : { ...answers, key };
  }
  const model = await askForModel(`Model (${provider})`, step, answers.model !== undefined);
  return model === undefined ? undefined : { ...answers, model };
}

async function askForModel(title: string, step: SetupStep, hasFailed: boolean): Promise<string | undefined> {
  if (!step.models.length) return input({ title, value: step.model }, step);
  const items = [
    ...step.models.map((name) => ({ name, label: escapeIcons(name) })),
    { name: "", label: "Another Model…", alwaysShow: true },
  ];
  // A list has room for only one line of the reason, and so has a notification without a button.
  if (hasFailed) void notify("Error", `Tenon: ${step.message}`, "OK");
  const placeHolder = hasFailed ? `${step.model} did not work. Choose again.` : step.message;
  const picked = await vscode.window.showQuickPick(items, { title, placeHolder, ignoreFocusOut: true });
  if (!picked) return undefined;
  return picked.name || input({ title }, { message: "The model's name." });
}

async function input(
  options: vscode.InputBoxOptions,
  { message }: { message: string },
): Promise<string | undefined> {
  // A prompt turns [text](address) into a link, and the message may quote a service.
  const prompt = message.replaceAll("](", "] (");
  const typed = await vscode.window.showInputBox({ ...options, prompt, ignoreFocusOut: true });
  return typed?.trim();
}

async function save({ provider, key }: TryServiceArgument, step: SetupStep): Promise<void> {
  const oldUrl = getSetting("baseUrl");
  if (key) await vscode.commands.executeCommand("tenon.storeKey", { provider, url: step.url }, key);
  if (!step.sameService) await setProvider(provider, step.baseUrl);
  await setSetting("model", step.model || undefined);
  const isUrlDropped = typeof oldUrl === "string" && !getSetting("baseUrl");
  const dropped = isUrlDropped ? ` The earlier service's Base Url, ${oldUrl}, is removed.` : "";
  void notify("Information", `Tenon now uses ${provider}. ${step.message}${dropped}`, "OK");
}
