// Restarts the server that all windows share. Starting `tenon serve` again would only connect to it anew.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { findProgram } from "./program";
import type { Server } from "./server";

const STOP_TIMEOUT_MS = 30_000;
const FORCE = "Stop Its Work and Restart";
const RECONNECT = "Only Reconnect This Window";

export async function restartServer(server: Server): Promise<void> {
  // A missing program is reported by the start.
  const program = await findProgram().catch(() => undefined);
  if (!program || server.state.name === "down") return server.start();
  const refusal = await stopServer(program);
  if (refusal !== undefined) {
    const question = "Restart the server that all of your windows and terminals share?";
    const options = { modal: true, detail: refusal };
    const choice = await vscode.window.showWarningMessage(question, options, FORCE, RECONNECT);
    if (!choice) return;
    const failure = choice === FORCE ? await stopServer(program, "--now") : undefined;
    if (failure !== undefined) throw new Error(failure);
  }
  await server.start();
}

/** Returns the reason if the server did not stop. */
async function stopServer(program: string, ...flags: string[]): Promise<string | undefined> {
  const options = { cwd: homedir(), timeout: STOP_TIMEOUT_MS };
  try {
    await promisify(execFile)(program, ["server", "stop", ...flags], options);
    return undefined;
  } catch (error) {
    const { stderr } = error as { stderr?: string };
    return stderr?.trim() || "The server did not answer. `tenon doctor` may say why.";
  }
}
