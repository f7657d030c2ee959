// What `phasegate plugin build` runs in a project. It writes plugin.wasm and crds.json into the folder that it is given.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Plugin } from "../src/plugin.ts";
import { bundle } from "./bundle.ts";
import { writeComponent } from "./component.ts";
import { crdsOf } from "./crd.ts";

const ENTRY = "src/plugin.ts";
const [project, sdk, folder = "."] = [process.cwd(), fileURLToPath(new URL("..", import.meta.url)), process.argv[2]];

function check(plugin: Plugin | undefined): asserts plugin is Plugin {
  if (!plugin?.world) {
    throw new Error(`the default export of ${ENTRY} must come from defineGuard, defineJob or defineNodeJob`);
  }
  const required = plugin.status?.safeParse({}).error?.issues.map(({ path }) => ["status", ...path].join("."));
  if (required) throw new Error(`a new job has no status, so ${required.join(", ")} needs .optional() or .default()`);
}

/** Reports a mistake of the author's without the build's own stack. */
function fail(error: Error): never {
  console.error(`error: ${error.message}`);
  process.exit(1);
}

const code = await bundle(project, sdk, ENTRY).catch(fail);
const { default: plugin } = await import(pathToFileURL(ENTRY).href);
try {
  check(plugin);
  writeFileSync(join(folder, "crds.json"), JSON.stringify(crdsOf(plugin)));
  await writeComponent(folder, sdk, plugin.world, code);
} catch (error) {
  fail(error as Error);
}
// A timer that a library has left running must not keep the build alive.
process.exit(0);
