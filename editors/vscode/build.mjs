import { readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const common = { bundle: true, minify: true, logLevel: "warning" };
await Promise.all([
  build({
    ...common,
    entryPoints: ["src/extension.ts"],
    outfile: "dist/extension.js",
    platform: "node",
    external: ["vscode"],
  }),
  build({
    ...common,
    entryPoints: ["webview/main.ts"],
    outfile: "dist/webview.js",
    loader: { ".ttf": "dataurl" },
  }),
]);

// An extension's page in VS Code loads images only from the web. The walkthrough shows the screenshot instead.
await writeFile("dist/README.md", (await readFile("README.md", "utf8")).replace(/^!\[.*\r?\n/m, ""));
