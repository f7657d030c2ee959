// Each export of the contract as a function of JSON text, shared by the component and native tests.

import * as z from "zod";
import { Context, type Host } from "./context.ts";
import type { Plan, Reading, Refusal, Step } from "./contract.ts";
import { copy, isEqual } from "./json.ts";
import { type KubeObject, readNode, readObject } from "./object.ts";
import type { Decision, Job, Passage, Plugin, Verdict } from "./plugin.ts";
import { parse, parseStrictly } from "./schema.ts";

const NO_SETTINGS = z.object({});
const UNREAD = z.unknown();

/** The engine throws these for a mistake in the code. `InternalError` is QuickJS's, as for a lack of memory. */
const BUGS = ["TypeError", "ReferenceError", "RangeError", "InternalError"];

/** The contract's error for what a handler threw. A bug is thrown on, so that it never ends a job or rejects a node. */
export function errorMessage(thrown: unknown): string {
  if (typeof thrown === "string") return thrown;
  if (thrown instanceof Error && !BUGS.includes(thrown.name)) return thrown.message;
  throw thrown;
}

export class Calls {
  readonly #plugin: Plugin;
  readonly #host: Host;

  constructor(plugin: Plugin, host: Host) {
    this.#plugin = plugin;
    this.#host = host;
  }

  checkSettings(): void {
    const cx = this.#context();
    synchronous(this.#plugin.checkSettings?.(cx));
  }

  canDownstreamPhase(job: string): Passage {
    const { canDownstreamPhase = (): Passage => "open" } = this.#plugin;
    return synchronous(canDownstreamPhase(this.#context(), this.#job(job)));
  }

  rejectJob(job: string): string | undefined {
    return synchronous(this.#plugin.rejectJob?.(this.#context(), this.#job(job)));
  }

  validateNodes(json: string, nodes: string[]): Verdict[] {
    const { rejectJob, validateNodes, validateNode = (): Verdict => "accept" } = this.#plugin;
    const [cx, job] = [this.#context(), this.#job(json)];
    const reject = synchronous(rejectJob?.(cx, job));
    if (reject !== undefined) return nodes.map(() => ({ reject }));
    if (validateNodes) return synchronous(validateNodes(cx, job, nodes.map(readNode)));
    return nodes.map((node) => synchronous(validateNode(cx, job, readNode(node))));
  }

  handlePhase(json: string, refused: Refusal[]): Decision {
    const cx = this.#context(refused);
    let job: Job;
    try {
      job = this.#job(json);
    } catch (thrown) {
      if (!this.#plugin.handleUnreadable) throw thrown;
      return this.#withoutIdleWrites(json, this.#plugin.handleUnreadable(cx, readObject(json), errorMessage(thrown)));
    }
    return this.#withoutIdleWrites(json, this.#handler("handlePhase")(cx, job));
  }

  finalize(json: string, refused: Refusal[]): Decision | undefined {
    if (!this.#plugin.finalize) return undefined;
    const object = readObject(json);
    const spec = (this.#plugin.spec ?? UNREAD).safeParse(object.spec ?? {}).data;
    const decision = this.#plugin.finalize(this.#context(refused), { ...object, spec, status: this.#status(object) });
    return decision && this.#withoutIdleWrites(json, decision);
  }

  planRollout(job: string): Plan | undefined {
    return synchronous(this.#handler("planRollout")(this.#context(), this.#job(job)));
  }

  /** Reads the job once, and gives a function that plans the task of one node. */
  taskPlanner(json: string, stage: string): (node: string, earlier: string) => Step[] {
    const [cx, job, planTask] = [this.#context(), this.#job(json), this.#handler("planTask")];
    return (node, earlier) =>
      synchronous(planTask(cx, job, stage, { node: readNode(node), earlier: JSON.parse(earlier) }));
  }

  readStep(job: string, step: { name: string; object: string; node: string; stopping: boolean }): Reading {
    const read = { ...step, object: readObject(step.object), node: readNode(step.node) };
    return synchronous(this.#handler("readStep")(this.#context(), this.#job(job), read));
  }

  #handler<Name extends keyof Plugin>(name: Name): NonNullable<Plugin[Name]> {
    const handler = this.#plugin[name];
    if (!handler) throw new Error(`the plugin must implement ${name}`);
    return handler;
  }

  #context(refused: Refusal[] = []): Context {
    const settings = parseStrictly(
      this.#plugin.settings ?? NO_SETTINGS,
      JSON.parse(this.#host.settings()),
      "the settings",
    );
    return new Context(this.#host, settings, refused);
  }

  #job(json: string): Job {
    const object = readObject(json);
    const spec = parse(this.#plugin.spec ?? UNREAD, object.spec ?? {}, "the job", ["spec"]);
    return { ...object, spec, status: this.#status(object) };
  }

  #status(job: KubeObject): unknown {
    return parse(this.#plugin.status ?? UNREAD, job.status ?? {}, "the job", ["status"]);
  }

  /**
   * Drops each `set-status` that would read back as the job's status does by then. One that could not be read back is
   * an error, since storing it would make the job unreadable.
   */
  #withoutIdleWrites(job: string, decision: Decision): Decision {
    if (!synchronous(decision).effects?.some(({ op }) => op === "set-status")) return decision;
    const schema = this.#plugin.status ?? UNREAD;
    const stored = copy(schema.safeParse(JSON.parse(job).status ?? {}).data ?? null);
    // A write may fail with its group, so after the first one nothing is known of the stored status.
    let hasWritten = false;
    const effects = decision.effects?.filter((effect) => {
      if (effect.op !== "set-status") return true;
      const status = copy(parse(schema, copy(effect.status), "the new status"));
      hasWritten ||= !isEqual(status, stored);
      return hasWritten;
    });
    return { ...decision, effects: effects ?? [] };
  }
}

/** As JSON a promise is `{}`, which would pass for a settled job. */
function synchronous<T>(answer: T): T {
  if (answer instanceof Promise) throw new TypeError("a handler cannot be async");
  return answer;
}
