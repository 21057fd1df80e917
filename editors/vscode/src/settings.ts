// The settings that the user chose. Defaults are left out, or they would beat config.toml.
import * as vscode from "vscode";
import manifest from "../package.json";

const { Global, Workspace } = vscode.ConfigurationTarget;
// Names are in camel case and lack "tenon.", as in "suggest.baseUrl".
const NAMES = manifest.contributes.configuration
  .flatMap((group) => Object.keys(group.properties))
  .map((name) => name.slice("tenon.".length));
const ADDITIVE = ["allowCommands", "denyCommands"];
// These mean nothing to another provider, and a key must not go there, so its settings are dropped first.
const PROVIDER_SPECIFIC = [
  "apiKeyEnv",
  "apiKeyCommand",
  "model",
  "baseUrl",
  "contextWindow",
  "api",
  "effort",
  "maxOutputTokens",
];

export function getSetting(name: string): unknown {
  const { user, workspace } = layersOf(name);
  const ignoresUser = PROVIDER_SPECIFIC.includes(name) && workspaceChangesProvider();
  const layers = ignoresUser ? [workspace] : [user, workspace];
  const values = layers.filter((value) => value !== undefined && value !== null && value !== "");
  return values.length > 1 && ADDITIVE.includes(name) ? values.flat() : values.at(-1);
}

export function serverSettings(): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  const suggest: Record<string, unknown> = {};
  for (const name of NAMES) {
    const value = getSetting(name);
    if (value === undefined || name === "path") continue;
    const table = name.startsWith("suggest.") ? suggest : settings;
    table[snakeCase(name).replace("suggest.", "")] = value;
  }
  return Object.keys(suggest).length ? { ...settings, suggest } : settings;
}

/**
 * Names the settings that are spelled as in config.toml, which VS Code would ignore.
 * One of them may be a guard or a private address, so Tenon does not run without them.
 */
export function spellingProblem(): string | undefined {
  const renames = NAMES.filter((name) => name !== snakeCase(name))
    .filter((name) => getSetting(snakeCase(name)) !== undefined)
    .map((name) => `tenon.${snakeCase(name)} to tenon.${name}`);
  if (!renames.length) return undefined;
  return `Rename ${renames.join(", and ")} in your user or workspace settings.json. Tenon then starts.`;
}

/** Writes a setting where it takes effect: to the workspace if that sets it, else to the user's settings. */
export async function setSetting(name: string, value: unknown): Promise<void> {
  const inWorkspace = isInWorkspace(name) || (PROVIDER_SPECIFIC.includes(name) && isInWorkspace("provider"));
  await section().update(name, value, inWorkspace ? Workspace : Global);
}

/** Drops what was set for the provider before. `url` is for a provider that has no usual address. */
export async function setProvider(provider: string, url?: string): Promise<void> {
  // The user's own provider keeps its settings where only a workspace leaves it.
  const keepsUserSettings = isInWorkspace("provider") && layersOf("provider").user;
  const ofSuggestions = getSetting("suggest.provider")
    ? []
    : PROVIDER_SPECIFIC.map((name) => `suggest.${name}`);
  for (const name of [...PROVIDER_SPECIFIC, ...ofSuggestions]) {
    const { user, workspace } = layersOf(name);
    if (workspace !== undefined) await section().update(name, undefined, Workspace);
    if (user !== undefined && !keepsUserSettings) await section().update(name, undefined, Global);
  }
  await setSetting("provider", provider);
  if (url) await setSetting("baseUrl", url);
}

function section(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("tenon");
}

/** A workspace's value counts only once the user trusts the workspace. */
function layersOf(name: string): { user: unknown; workspace: unknown } {
  const found = section().inspect(name);
  return {
    user: found?.globalValue,
    workspace: vscode.workspace.isTrusted ? found?.workspaceValue : undefined,
  };
}

function isInWorkspace(name: string): boolean {
  return layersOf(name).workspace !== undefined;
}

function workspaceChangesProvider(): boolean {
  const { user } = layersOf("provider");
  return Boolean(user) && getSetting("provider") !== user;
}

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}
