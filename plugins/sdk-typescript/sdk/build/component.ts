// Puts a bundle and the QuickJS engine into a component.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { componentize } from "componentize-qjs";
import { fileAt } from "./bundle.ts";

/** The contract's world, and the two functions of WASI that the SDK itself calls. */
function witOf(contract: string, world: string): string {
  return `package phasegate:typescript;
    world plugin {
      include phasegate:plugin/${world}@0.2.0;
      import wasi:cli/exit@0.2.0;
      import wasi:random/random@0.2.0;
    }
    package wasi:cli@0.2.0 { interface exit { exit: func(status: result); } }
    package wasi:random@0.2.0 { interface random { get-random-u64: func() -> u64; } }
    ${contract.replace(/^(package .*);$/m, "$1 {")} }`;
}

/**
 * Writes `plugin.wasm` into `folder`. A snapshot of the engine differs from run to run, so the last one stays while
 * nothing that went into it has changed.
 */
export async function writeComponent(folder: string, sdk: string, world: string, jsSource: string): Promise<void> {
  const read = (file: string): string => readFileSync(file, "utf8");
  const [output, witPath, stamp] = [join(folder, "plugin.wasm"), join(folder, "plugin.wit"), join(folder, "inputs")];
  const wit = witOf(read(join(sdk, "wit/plugin.wit")), world);
  const inputs = createHash("sha256")
    .update(read(join(sdk, "package.json")) + wit + jsSource)
    .digest("hex");
  if (existsSync(output) && existsSync(stamp) && read(stamp) === inputs) return;

  rmSync(stamp, { force: true });
  writeFileSync(witPath, wit);
  const { component } = await componentize({ witPath, world: "plugin", jsSource, sync: true }).catch((error: Error) => {
    const [, cause, line] = /module evaluation: (.*?)\n.*?:(\d+):\d+/s.exec(error.message) ?? [];
    const file = line && fileAt(jsSource, Number(line));
    throw file ? new Error(`${file} cannot be loaded in a plugin: ${cause}`) : error;
  });
  writeFileSync(`${output}.partial`, component);
  renameSync(`${output}.partial`, output);
  writeFileSync(stamp, inputs);
}
