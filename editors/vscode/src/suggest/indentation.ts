// What the Tab key types where it types spaces.

/** `before` is the line up to the cursor. */
export function spacesToNextStop(before: string, tabSize: number, indentSize: number): string {
  let column = 0;
  for (const character of before) column += character === "\t" ? tabSize - (column % tabSize) : 1;
  return " ".repeat(indentSize - (column % indentSize));
}
