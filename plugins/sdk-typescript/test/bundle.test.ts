import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { fileURLToPath } from "node:url";
import { bundle, fileAt } from "../sdk/build/bundle.ts";

function bundleOf(context: TestContext, library: string): Promise<string> {
  const project = mkdtempSync(join(tmpdir(), "a project "));
  context.after(() => rmSync(project, { recursive: true }));
  mkdirSync(join(project, "node_modules/library"), { recursive: true });
  writeFileSync(join(project, "node_modules/library/index.js"), library);
  writeFileSync(join(project, "plugin.ts"), 'import "library";\ntype Gone = 1;\n\nexport default own();\n');
  return bundle(project, fileURLToPath(new URL("../sdk", import.meta.url)), "plugin.ts");
}

test("a bundle knows the author's lines and no others, and which file each line came from", async (context) => {
  const code = await bundleOf(context, "foreign();");
  const lineOf = (text: string): number => code.split("\n").findIndex((line) => line.includes(text)) + 1;
  const lines = JSON.parse(/PHASEGATE_SOURCE_LINES = (.*);/.exec(code)?.[1] ?? "");
  assert.deepEqual(lines, { [lineOf(" = own()")]: "plugin.ts:4" });
  assert.equal(fileAt(code, lineOf("foreign()")), "node_modules/library/index.js");
});

test("a library that needs Node.js is refused by name", async (context) => {
  await assert.rejects(bundleOf(context, 'import "node:fs";'), /node:fs.*library\/index.js.*does not run in Node.js/s);
});
