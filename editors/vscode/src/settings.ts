// The settings that the user chose. Defaults are left out, or they would beat config.toml.
import * as vscode from "vscode";
import manifest from "../package.json";

const KEYS = manifest.contributes.configuration
  .flatMap((group) => Object.keys(group.properties))
  .map((name) => name.slice("tenon.".length));
const ADDED_UP = ["allow_commands", "deny_commands"];
// These mean nothing to another provider, and a key must not go there.
const OF_A_PROVIDER = [
  "model",
  "base_url",
  "api_key_env",
  "api_key_command",
  "context_window",
  "api",
  "effort",
  "max_output_tokens",
];

export function chosen(key: string): unknown {
  const found = vscode.workspace.getConfiguration("tenon").inspect(key);
  const global = OF_A_PROVIDER.includes(key) && workspaceChangesProvider() ? undefined : found?.globalValue;
  const layers = [global, vscode.workspace.isTrusted ? found?.workspaceValue : undefined];
  const given = layers.filter((value) => value !== undefined && value !== null && value !== "");
  return given.length > 1 && ADDED_UP.includes(key) ? given.flat() : given.at(-1);
}

export function serverSettings(): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  const suggest: Record<string, unknown> = {};
  for (const key of KEYS.filter((one) => one !== "path")) {
    const value = chosen(key);
    if (value !== undefined)
      (key.startsWith("suggest.") ? suggest : settings)[key.replace("suggest.", "")] = value;
  }
  return Object.keys(suggest).length ? { ...settings, suggest } : settings;
}

/** Writes where it takes effect: to the workspace if that sets the key, else to the user's settings. */
export async function choose(key: string, value: unknown): Promise<void> {
  const section = vscode.workspace.getConfiguration("tenon");
  const inWorkspace = isInWorkspace(key) || (OF_A_PROVIDER.includes(key) && isInWorkspace("provider"));
  await section.update(
    key,
    value,
    inWorkspace ? vscode.ConfigurationTarget.Workspace : vscode.ConfigurationTarget.Global,
  );
}

/** Drops what was set for the provider before. `url` is for one that has no usual address. */
export async function chooseProvider(name: string, url?: string): Promise<void> {
  const section = vscode.workspace.getConfiguration("tenon");
  // The user's own provider keeps its settings where only a workspace leaves it.
  const isUsers = !(isInWorkspace("provider") && section.inspect("provider")?.globalValue);
  const followers = chosen("suggest.provider") ? [] : OF_A_PROVIDER.map((key) => `suggest.${key}`);
  for (const key of [...OF_A_PROVIDER, ...followers]) {
    if (isInWorkspace(key)) await section.update(key, undefined, vscode.ConfigurationTarget.Workspace);
    if (isUsers && section.inspect(key)?.globalValue !== undefined)
      await section.update(key, undefined, vscode.ConfigurationTarget.Global);
  }
  await choose("provider", name);
  if (url) await choose("base_url", url);
}

function isInWorkspace(key: string): boolean {
  const found = vscode.workspace.getConfiguration("tenon").inspect(key);
  return vscode.workspace.isTrusted && found?.workspaceValue !== undefined;
}

function workspaceChangesProvider(): boolean {
  const found = vscode.workspace.getConfiguration("tenon").inspect("provider");
  return Boolean(found?.globalValue) && chosen("provider") !== found?.globalValue;
}
