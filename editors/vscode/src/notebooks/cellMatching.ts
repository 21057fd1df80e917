// Finds which cells of a notebook an edit keeps.
import { sameContent, type CellJson } from "./json";

/**
 * Returns for each new cell the index of the old one that it is, or undefined if it has to be made.
 * The indexes rise, and a kept cell has changed in its source at most.
 */
export function matchCells(before: CellJson[], after: CellJson[]): (number | undefined)[] {
  const origins: (number | undefined)[] = after.map(() => undefined);
  const alikeButForSource = (first: CellJson, second: CellJson): boolean =>
    first.id === second.id && sameContent({ ...first, source: "" }, { ...second, source: "" });
  const alike = (first: CellJson, second: CellJson): boolean =>
    sameContent(first.source, second.source) && alikeButForSource(first, second);

  // Cells without ids can look alike, so the unchanged ones are placed first.
  for (const matches of [alike, alikeButForSource]) {
    let from = 0;
    for (const [place, cell] of after.entries()) {
      const until = origins.slice(place).find((origin) => origin !== undefined) ?? before.length;
      const found = before.slice(from, until).findIndex((old) => matches(old, cell));
      if (origins[place] === undefined && found >= 0) origins[place] = from + found;
      const origin = origins[place];
      if (origin !== undefined) from = origin + 1;
    }
  }
  return origins;
}
