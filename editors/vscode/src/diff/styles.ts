// The theme's colours for the two sides of a diff.
import * as vscode from "vscode";

// The SVG paths of the signs in the margin.
export const MINUS = "M4 8h8";
export const PLUS = "M4 8h8M8 4v8";

/** Uses the theme's colour for one side of a diff. `sign` is the SVG path of a sign in the margin. */
export function lineStyle(side: "removed" | "inserted", sign: string): vscode.TextEditorDecorationType {
  const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="${sign}" stroke="gray" stroke-width="1.5"/></svg>`;
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor(`diffEditor.${side}LineBackground`),
    overviewRulerColor: new vscode.ThemeColor(`diffEditor.${side}TextBackground`),
    overviewRulerLane: vscode.OverviewRulerLane.Full,
    gutterIconPath: vscode.Uri.parse(`data:image/svg+xml;base64,${btoa(icon)}`),
    gutterIconSize: "contain",
  });
}

export function wordStyle(side: "removed" | "inserted"): vscode.TextEditorDecorationType {
  const backgroundColor = new vscode.ThemeColor(`diffEditor.${side}TextBackground`);
  return vscode.window.createTextEditorDecorationType({ backgroundColor });
}
