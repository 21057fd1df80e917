// A unified diff, in the theme's colours.
import { count, element } from "./dom";

const MAX_LINES = 1000;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "place", "\\": "place" };

export function drawDiff(diff: string): HTMLElement {
  const lines = diff.replace(/\n$/, "").split("\n");
  // Elsewhere, "--- " may be a removed line.
  const isHeader = (index: number): boolean =>
    ["--- ", "+++ ", "@@ "].every((start, offset) => lines[index + offset]?.startsWith(start));
  // The title names a single file.
  const several = lines.filter((_, index) => isHeader(index)).length > 1;
  const rows = lines.slice(0, MAX_LINES).flatMap((line, index) => {
    if (isHeader(index)) return [];
    if (!isHeader(index - 1)) return element("div", KINDS[line[0] ?? ""], line || " ");
    const named = line === "+++ /dev/null" ? (lines[index - 1] ?? "") : line;
    return several ? element("div", "file", named.replace(/^.{4}([ab]\/)?/, "")) : [];
  });
  if (lines.length > MAX_LINES)
    rows.push(element("div", "place", `… ${count(lines.length - MAX_LINES, "more line")}`));
  return element("div", { className: "diff", role: "group", ariaLabel: "Diff" }, element("div", {}, ...rows));
}
