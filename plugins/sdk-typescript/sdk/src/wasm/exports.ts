// The adapter from the component's exports to a plugin's handlers. A thrown string is the `err` of a WIT result.

import log from "phasegate:plugin/log@0.2.0";
import exit from "wasi:cli/exit@0.2.0";
import { Calls, errorMessage } from "../calls.ts";
import type { Refusal } from "../contract.ts";
import type { Hold, Passage, Plugin, Verdict } from "../plugin.ts";
import { describeCrash, type SourceLines } from "./crash.ts";
import { enterCall } from "./globals.ts";
import { host } from "./host.ts";

type Variant = { tag: string; val?: unknown };
type Result<T> = { tag: "ok"; val: T } | { tag: "err"; val: string };

export function exportsOf(plugin: Plugin, sourceLines: () => SourceLines): Record<string, object> {
  const calls = new Calls(plugin, host);

  function attempt<T>(call: () => T): Result<T> {
    enterCall();
    try {
      try {
        return { tag: "ok", val: call() };
      } catch (thrown) {
        return { tag: "err", val: errorMessage(thrown).toWellFormed() };
      }
    } catch (bug) {
      log.write("fatal", describeCrash(bug, sourceLines()).toWellFormed());
      return exit.exit({ tag: "err" });
    }
  }

  function run<T>(call: () => T): T {
    const result = attempt(call);
    if (result.tag === "err") throw result.val;
    return result.val;
  }

  return {
    about: {
      describe: () => run(() => json(plugin.manifest)),
      checkSettings: () => run(() => calls.checkSettings()),
    },
    gate: {
      canDownstreamPhase: (job: string) => run(() => passage(calls.canDownstreamPhase(job))),
      validateNodes: (job: string, nodes: string[]) => run(() => calls.validateNodes(job, nodes).map(verdict)),
      rejectJob: (job: string) => run(() => calls.rejectJob(job)?.toWellFormed() ?? null),
    },
    phases: {
      handlePhase: (job: string, refused: string[]) => run(() => json(calls.handlePhase(job, refusals(refused)))),
      finalize: (job: string, refused: string[]) => run(() => optionalJson(calls.finalize(job, refusals(refused)))),
    },
    nodeTasks: {
      planRollout: (job: string) => run(() => optionalJson(calls.planRollout(job))),
      planTasks(job: string, stage: string, targets: { node: string; earlier: string }[]): Result<string>[] {
        const planner = attempt(() => calls.taskPlanner(job, stage));
        return targets.map(({ node, earlier }) =>
          planner.tag === "err" ? planner : attempt(() => json(planner.val(node, earlier))),
        );
      },
      readStep: (...args: Parameters<Calls["readStep"]>) => run(() => json(calls.readStep(...args))),
    },
  };
}

/** Text that was cut inside a character has half a surrogate pair, which JSON escapes and the host would refuse. */
function json(value: unknown): string {
  return JSON.stringify(value).replace(/\\\\|\\ud[89a-f]../g, (found) => (found.length === 2 ? found : "\ufffd"));
}

function optionalJson(value: unknown): string | null {
  return value === undefined ? null : json(value);
}

function refusals(refused: string[]): Refusal[] {
  return refused.map((refusal) => JSON.parse(refusal));
}

function hold({ reason, until }: Hold): { reason: string; until: bigint | null } {
  return { reason: reason.toWellFormed(), until: until ? BigInt(Math.max(0, until.getTime())) : null };
}

function passage(passage: Passage): Variant {
  return passage === "open" ? { tag: "open" } : { tag: "closed", val: hold(passage.closed) };
}

function verdict(verdict: Verdict): Variant {
  if (verdict === "accept") return { tag: "accept" };
  if ("defer" in verdict) return { tag: "defer", val: hold(verdict.defer) };
  if ("skip" in verdict) return { tag: "skip", val: verdict.skip.toWellFormed() };
  return { tag: "reject", val: verdict.reject.toWellFormed() };
}
