// The extension's version, which is that of the server that it came with.
import { version } from "../package.json";

export const RELEASE = version;

/** Returns a warning if the server is older than the extension. A newer server warns by itself. */
export function versionWarning(serverRelease: string | undefined, program: string): string | undefined {
  if (!serverRelease || serverRelease.localeCompare(RELEASE, "en", { numeric: true }) >= 0) return undefined;
  return (
    `Tenon: The extension is version ${RELEASE}, but ${program} is ${serverRelease}. ` +
    "Upgrade that program, and reload the window."
  );
}
