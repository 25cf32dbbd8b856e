// Bundles the window into bundle/, which the Go package embeds.
import { readdir, rm } from "node:fs/promises";
import { build } from "esbuild";

for (const name of await readdir("bundle")) {
  if (name !== ".gitignore") await rm(`bundle/${name}`);
}
await build({
  entryPoints: ["src/main.tsx", "src/style/style.css"],
  entryNames: "[name]",
  outdir: "bundle",
  loader: { ".woff2": "file" },
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  minify: true,
  legalComments: "eof",
  logLevel: "warning",
});
