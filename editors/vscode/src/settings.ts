// The settings that the user chose. Defaults are left out, or they would beat config.toml.
import * as vscode from "vscode";
import manifest from "../package.json";

// Keys are spelled as the server spells them. VS Code makes a setting's title from its name in camel case.
const KEYS = new Set(
  manifest.contributes.configuration
    .flatMap((group) => Object.keys(group.properties))
    .map((name) => name.slice("tenon.".length).replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)),
);
const ADDITIVE_KEYS = ["allow_commands", "deny_commands"];
// These mean nothing to another provider, and a key must not go there.
const PROVIDER_KEYS = [
  "model",
  "base_url",
  "api_key_env",
  "api_key_command",
  "context_window",
  "api",
  "effort",
  "max_output_tokens",
];

export function getSetting(key: string): unknown {
  const found = inspect(key);
  const global = PROVIDER_KEYS.includes(key) && workspaceChangesProvider() ? undefined : found.globalValue;
  const layers = [global, vscode.workspace.isTrusted ? found.workspaceValue : undefined];
  const given = layers.filter((value) => value !== undefined && value !== null && value !== "");
  return given.length > 1 && ADDITIVE_KEYS.includes(key) ? given.flat() : given.at(-1);
}

export function serverSettings(): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  const suggest: Record<string, unknown> = {};
  for (const key of [...KEYS].filter((one) => one !== "path")) {
    const value = getSetting(key);
    if (value !== undefined)
      (key.startsWith("suggest.") ? suggest : settings)[key.replace("suggest.", "")] = value;
  }
  return Object.keys(suggest).length ? { ...settings, suggest } : settings;
}

/** Writes where it takes effect: to the workspace if that sets the key, else to the user's settings. */
export async function setSetting(key: string, value: unknown): Promise<void> {
  const section = vscode.workspace.getConfiguration("tenon");
  const inWorkspace = isInWorkspace(key) || (PROVIDER_KEYS.includes(key) && isInWorkspace("provider"));
  await section.update(
    camelCase(key),
    value,
    inWorkspace ? vscode.ConfigurationTarget.Workspace : vscode.ConfigurationTarget.Global,
  );
}

/** Drops what was set for the provider before. `url` is for one that has no usual address. */
export async function setProvider(name: string, url?: string): Promise<void> {
  const section = vscode.workspace.getConfiguration("tenon");
  // The user's own provider keeps its settings where only a workspace leaves it.
  const isUsers = !(isInWorkspace("provider") && inspect("provider").globalValue);
  const followers = getSetting("suggest.provider") ? [] : PROVIDER_KEYS.map((key) => `suggest.${key}`);
  for (const spelling of [...PROVIDER_KEYS, ...followers].flatMap((key) => [
    ...new Set([camelCase(key), key]),
  ])) {
    const found = section.inspect(spelling);
    if (vscode.workspace.isTrusted && found?.workspaceValue !== undefined)
      await section.update(spelling, undefined, vscode.ConfigurationTarget.Workspace);
    if (isUsers && found?.globalValue !== undefined)
      await section.update(spelling, undefined, vscode.ConfigurationTarget.Global);
  }
  await setSetting("provider", name);
  if (url) await setSetting("base_url", url);
}

function camelCase(key: string): string {
  return key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** The first release had the server's spelling, which counts where the other is not set. */
function inspect(key: string): { globalValue: unknown; workspaceValue: unknown } {
  const section = vscode.workspace.getConfiguration("tenon");
  const [found, released] = [section.inspect(camelCase(key)), section.inspect(key)];
  return {
    globalValue: found?.globalValue ?? released?.globalValue,
    workspaceValue: found?.workspaceValue ?? released?.workspaceValue,
  };
}

function isInWorkspace(key: string): boolean {
  return vscode.workspace.isTrusted && inspect(key).workspaceValue !== undefined;
}

function workspaceChangesProvider(): boolean {
  const { globalValue } = inspect("provider");
  return Boolean(globalValue) && getSetting("provider") !== globalValue;
}
