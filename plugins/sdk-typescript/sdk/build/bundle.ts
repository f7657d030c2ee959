// Joins a plugin, its libraries and the SDK into the one module that the engine runs.

import { SourceMap } from "node:module";
import { join, relative } from "node:path";
import * as esbuild from "esbuild";
import type { SourceLines } from "../src/wasm/crash.ts";

/** `entry` is relative to the project. */
export async function bundle(project: string, sdk: string, entry: string): Promise<string> {
  const sdkPath = relative(project, sdk);
  const specifier = (...parts: string[]): string => JSON.stringify(`./${join(...parts)}`);
  const contents = `
    import ${specifier(sdkPath, "src/wasm/globals.ts")};
    import plugin from ${specifier(entry)};
    import { exportsOf } from ${specifier(sdkPath, "src/wasm/exports.ts")};
    export const { about, gate, phases, nodeTasks } = exportsOf(plugin, () => PHASEGATE_SOURCE_LINES);`;
  const { outputFiles, warnings } = await esbuild
    .build({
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
      logLevel: "silent",
    })
    .catch(explain);
  process.stderr.write(esbuild.formatMessagesSync(warnings, { kind: "warning" }).join(""));
  const output = (name: string): string => outputFiles.find(({ path }) => path.endsWith(name))?.text ?? "";
  const code = output("plugin.js");
  const lines = sourceLines(code, new SourceMap(JSON.parse(output("plugin.js.map"))), sdkPath);
  return `${code}const PHASEGATE_SOURCE_LINES = ${JSON.stringify(lines)};\n`;
}

/** esbuild's advice on a module of Node.js is to bundle for Node.js, which cannot help here. */
function explain(failure: esbuild.BuildFailure): never {
  if (!failure.errors) throw failure;
  for (const note of failure.errors.flatMap(({ notes }) => notes)) {
    if (note.text.includes("built into node"))
      note.text = "A plugin does not run in Node.js, and has none of its modules.";
  }
  const messages = esbuild.formatMessagesSync(failure.errors, { kind: "error" });
  throw new Error(`the plugin cannot be bundled\n${messages.join("").trimEnd()}`);
}

/** The file that a line of the bundle came from. esbuild names each in a comment above its code. */
export function fileAt(code: string, line: number): string | undefined {
  return code
    .split("\n", line)
    .map((text) => /^\/\/ (.+\.[cm]?[jt]sx?)$/.exec(text)?.[1])
    .findLast(Boolean);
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
