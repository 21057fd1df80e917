// Sums up the project's tasks in a few words, for the status bar.
import type { RosterEntry } from "../protocol";

const STATUSES: [status: RosterEntry["status"], icon: string, words: string][] = [
  ["waiting", "bell-dot", "waiting"],
  ["failed", "error", "failed"],
  ["done", "pass", "done"],
  ["running", "play-circle", "running"],
];

export interface Summary {
  /** This is empty if there is nothing to tell. `$(name)` is an icon. */
  text: string;
  details: string[];
}

export function summarize(roster: Pick<RosterEntry, "title" | "status">[], commands: string[]): Summary {
  const counts: string[] = [];
  const details: string[] = [];
  for (const [status, icon, words] of STATUSES) {
    const tasks = roster.filter((task) => task.status === status);
    if (tasks.length) counts.push(`$(${icon}) ${tasks.length} ${words}`);
    details.push(...tasks.map(({ title }) => `${title} (${words})`));
  }
  if (commands.length) counts.push(`$(terminal) ${commands.length} in the background`);
  details.push(...commands.map((command) => `${command} (in the background)`));
  return { text: counts.length ? `Tenon: ${counts.join(" ")}` : "", details };
}
