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
