// Joins a plugin, its libraries and the SDK into the one module that the engine runs.

import { SourceMap } from "node:module";
import { join, relative } from "node:path";
import * as esbuild from "esbuild";
import type { SourceLines } from "../src/wasm/crash.ts";

const REFUSE_NODE: esbuild.Plugin = {
  name: "phasegate",
  setup(build) {
    // A library may try `require` and do without, so only imports are refused here.
    build.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "import-statement"
        ? { errors: [{ text: `a plugin does not run in Node.js, so it has no ${path}` }] }
        : null,
    );
  },
};

/** `entry` is relative to the project. esbuild prints its own errors. */
export async function bundle(project: string, sdk: string, entry: string): Promise<string> {
  const sdkPath = relative(project, sdk);
  const specifier = (...parts: string[]): string => JSON.stringify(`./${join(...parts)}`);
  const contents = `
    import ${specifier(sdkPath, "src/wasm/globals.ts")};
    import plugin from ${specifier(entry)};
    import { exportsOf } from ${specifier(sdkPath, "src/wasm/exports.ts")};
    export const { about, gate, phases, nodeTasks } = exportsOf(plugin, () => PHASEGATE_SOURCE_LINES);`;
  const { outputFiles } = await esbuild.build({
    stdin: { contents, resolveDir: project },
    absWorkingDir: project,
    outfile: "plugin.js",
    write: false,
    bundle: true,
    format: "esm",
    // A library's build for browsers is the one that needs no files or sockets.
    platform: "browser",
    target: "es2024",
    define: { "process.env.NODE_ENV": '"production"' },
    external: ["phasegate:*", "wasi:*"],
    sourcemap: "external",
    sourcesContent: false,
    plugins: [REFUSE_NODE],
  });
  const output = (name: string): string => outputFiles.find(({ path }) => path.endsWith(name))?.text ?? "";
  const code = output("plugin.js");
  const lines = sourceLines(code, new SourceMap(JSON.parse(output("plugin.js.map"))), sdkPath);
  return `${code}const PHASEGATE_SOURCE_LINES = ${JSON.stringify(lines)};\n`;
}

/** Only the author's own lines are kept, since a whole source map would double the plugin's size. */
function sourceLines(code: string, map: SourceMap, sdkPath: string): SourceLines {
  const lines: SourceLines = {};
  code.split("\n").forEach((text, index) => {
    const entry = map.findEntry(index, text.length);
    if (!("originalSource" in entry) || entry.generatedLine !== index) return;
    const file = entry.originalSource;
    const isOwn = !(file === "<stdin>" || file.includes("node_modules/") || file.startsWith(`${sdkPath}/`));
    if (isOwn) lines[index + 1] = `${file}:${entry.originalLine + 1}`;
  });
  return lines;
}
