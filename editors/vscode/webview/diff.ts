// A unified diff, in the theme's colours.
import { count, element } from "./dom";

const MOST_LINES = 1000;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "place", "\\": "place" };

export function drawDiff(diff: string): HTMLElement {
  const lines = diff.replace(/\n$/, "").split("\n");
  // The title names a single file. Further down, "--- " may be a removed line.
  const single = lines.filter((line) => line.startsWith("+++ ")).length === 1;
  if (single && lines[0]?.startsWith("--- ") && lines[1]?.startsWith("+++ ")) lines.splice(0, 2);
  const rows = lines.slice(0, MOST_LINES).map((line) => element("div", KINDS[line[0] ?? ""], line || " "));
  if (lines.length > MOST_LINES)
    rows.push(element("div", "place", `… ${count(lines.length - MOST_LINES, "more line")}`));
  return element("div", { className: "diff", role: "group", ariaLabel: "Diff" }, element("div", {}, ...rows));
}
