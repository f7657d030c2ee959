// Runs a plugin's handlers natively, over objects held in memory.
//
// This is for a plugin's logic. Grants and limits are not checked here; `phasegate plugin test` runs the built
// component in the real sandbox.

import { Calls } from "../calls.ts";
import type { Host, Source, SourceReply, SourceRequest } from "../context.ts";
import type {
  JobKind,
  ObjectRef,
  Plan,
  Progress,
  Reading,
  Refusal,
  Step,
  StepResult,
  Totals,
  Verb,
} from "../contract.ts";
import { copy, isEqual, valueAt } from "../json.ts";
import { readObject, referenceTo, withoutFinalizer } from "../object.ts";
import type { Decision, Effect, Passage, Plugin, Verdict } from "../plugin.ts";
import { parse } from "../schema.ts";
import { matcher } from "./query.ts";
import { type Draft, Store } from "./store.ts";

export type { Draft };

/** More passes than any job needs to come to rest. */
const MAX_PASSES = 100;
const NO_NODES: Totals = {
  nodes: 0,
  pending: 0,
  running: 0,
  succeeded: 0,
  failed: 0,
  unknown: 0,
  rejected: 0,
  skipped: 0,
  cancelled: 0,
};

/** The objects, time and settings that one plugin sees. A method throws what the handler throws. */
export class Scene<Settings, Spec, Status, NewStatus> extends Store {
  settings: unknown;
  /** Whether the configuration has `serveAs`. Objects keep their declared group all the same. */
  isServedAs = false;
  /** The job's rollout. What is left out is empty or zero. */
  progress: (Partial<Omit<Progress, "totals">> & { totals?: Partial<Totals> }) | undefined;
  sources: Source[] = [];
  reply: (request: SourceRequest) => SourceReply = () => ({ state: "pending" });
  /** Effects to refuse, by verb and the target's name, with an HTTP status code. */
  refuse: { verb: Verb; name: string; code: number }[] = [];
  /** The Events so far. */
  readonly events: { reason: string; message: string }[] = [];
  readonly #plugin: Plugin<Settings, Spec, Status, NewStatus>;
  readonly #calls: Calls;
  /** By the job's UID. */
  readonly #refused = new Map<string | undefined, Refusal[]>();

  constructor(plugin: Plugin<Settings, Spec, Status, NewStatus>, settings: unknown = {}) {
    super();
    this.settings = settings;
    this.#plugin = plugin;
    this.#calls = new Calls(plugin, this.#host());
  }

  /** Stores a job, by default of the plugin's own kind. */
  addJob(draft: Draft): ObjectRef {
    const { apiVersion = "", kind = "" } = this.#plugin.manifest.job ?? {};
    return this.add({ apiVersion, kind, ...draft });
  }

  /** The job's status as a handler would get it. */
  status(job: ObjectRef): Status {
    const status = this.existing(job).status ?? {};
    return this.#plugin.status ? parse(this.#plugin.status, status, "the status") : (status as Status);
  }

  checkSettings(): void {
    this.#calls.checkSettings();
  }

  passage(job: ObjectRef): Passage {
    return this.#calls.canDownstreamPhase(this.#json(job));
  }

  rejection(job: ObjectRef): string | undefined {
    return this.#calls.rejectJob(this.#json(job));
  }

  verdict(job: ObjectRef, node: Draft): Verdict | undefined {
    return this.#calls.validateNodes(this.#frozen(job), [JSON.stringify(node)])[0];
  }

  plan(job: ObjectRef): Plan | undefined {
    return this.#calls.planRollout(this.#json(job));
  }

  steps(job: ObjectRef, stage: string, node: Draft, earlier: StepResult[] = []): Step[] {
    return copy(this.#calls.taskPlanner(this.#frozen(job), stage)(JSON.stringify(node), JSON.stringify(earlier)));
  }

  /** What the plugin reads from the object of the named step. */
  reading(job: ObjectRef, step: { name: string; object: object; node: Draft; stopping?: boolean }): Reading {
    const [object, node] = [JSON.stringify(step.object), JSON.stringify(step.node)];
    return this.#calls.readStep(this.#frozen(job), { name: step.name, object, node, stopping: step.stopping ?? false });
  }

  /** One call of `handlePhase`, or of `finalize` if the job is being deleted. Nothing is applied. */
  decide(job: ObjectRef): Decision | undefined {
    const call = this.existing(job).metadata.deletionTimestamp ? "finalize" : "handlePhase";
    return this.#calls[call](this.#json(job), this.#refused.get(job.uid) ?? []);
  }

  /** Decides and applies until nothing changes, and returns the last decision. */
  settle(job: ObjectRef): Decision {
    for (let passes = 0; passes < MAX_PASSES; passes++) {
      const [version, refused] = [this.version, this.#refused.get(job.uid) ?? []];
      const decision = this.pass(job);
      if (version === this.version && isEqual(refused, this.#refused.get(job.uid) ?? [])) return decision;
    }
    throw new Error(`${job.kind} ${job.name} is still changing after ${MAX_PASSES} passes`);
  }

  /** One pass of the job loop: holds or drops the finalizer, decides, checks the transitions, and applies. */
  pass(job: ObjectRef): Decision {
    const [kind, object] = [this.#plugin.manifest.job, this.object(job)];
    if (!kind) throw new Error("a guard has no phases");
    if (!object) return {};
    const { finalizers, deletionTimestamp } = object.metadata;
    if (kind.finalizer && !deletionTimestamp && !finalizers.includes(kind.finalizer)) {
      this.patch(job, { metadata: { finalizers: [...finalizers, kind.finalizer] } });
    }
    const decision = this.decide(job);
    if (!decision) {
      if (kind.finalizer) this.patch(job, withoutFinalizer(object, kind.finalizer));
      return {};
    }
    checkTransitions(kind, object.status, decision);
    this.apply(job, decision);
    return decision;
  }

  /** Applies a decision's effects. To play a crash, cut them short first. */
  apply(job: ObjectRef, decision: Decision): void {
    const refused: Refusal[] = [];
    const stoppedGroups = new Set<string | undefined>();
    for (const effect of copy(decision.effects ?? [])) {
      if (stoppedGroups.has(undefined) || stoppedGroups.has(effect.group)) continue;
      const refusal = this.#refusal(effect);
      if (refusal) {
        refused.push(refusal);
        stoppedGroups.add(effect.group);
      } else {
        this.#run(job, effect);
      }
    }
    this.#refused.set(job.uid, refused);
  }

  #refusal(effect: Effect): Refusal | undefined {
    if (effect.op === "set-status" || effect.op === "event") return undefined;
    const verb = effect.op;
    const target = effect.op === "create" ? referenceTo(readObject(JSON.stringify(effect.object))) : effect.target;
    const refusal = (code: number, reason: string): Refusal => {
      return { verb, target, code, reason, message: `${verb} of ${target.kind} ${target.name}: ${reason}` };
    };
    const planned = this.refuse.find((rule) => rule.verb === verb && rule.name === target.name);
    if (planned) return refusal(planned.code, "Refused");
    const stored = this.object(target);
    if (verb === "create") return stored && refusal(409, "AlreadyExists");
    return stored && stored.metadata.uid === target.uid ? undefined : refusal(404, "NotFound");
  }

  #run(job: ObjectRef, effect: Effect): void {
    switch (effect.op) {
      case "set-status":
        this.change(job, (object) => ({ ...object, status: effect.status }));
        break;
      case "create":
        this.add(effect.object as Draft);
        break;
      case "patch":
        this.patch(effect.target, effect.patch);
        break;
      case "patch-status":
        this.patch(effect.target, { status: effect.patch });
        break;
      case "delete":
      case "evict":
        this.delete(effect.target);
        break;
      case "event":
        this.events.push({ reason: effect.reason, message: effect.message });
        break;
      default:
        throw new Error(`a Scene cannot apply ${JSON.stringify(effect satisfies never)}`);
    }
  }

  #json(job: ObjectRef): string {
    return JSON.stringify(this.existing(job));
  }

  /** A rollout's copy of its job has no status. */
  #frozen(job: ObjectRef): string {
    return JSON.stringify({ ...this.existing(job), status: undefined });
  }

  #host(): Host {
    return {
      get: (name) => JSON.stringify(this.object(name)),
      list: (query) =>
        this.all(query.kind)
          .filter(matcher(query))
          .map((object) => JSON.stringify(object)),
      progress: () => {
        if (!this.progress) return undefined;
        const totals = { ...NO_NODES, ...this.progress.totals };
        return JSON.stringify({ stage: "", started: false, nodes: [], ...this.progress, totals });
      },
      now: () => new Date(this.now),
      settings: () => JSON.stringify(this.settings),
      isServedAs: () => this.isServedAs,
      sources: () => this.sources,
      fetch: (request) => this.reply(request),
      log: (level, message) => console.error(`${level}: ${message}`),
    };
  }
}

function checkTransitions(kind: JobKind, stored: unknown, decision: Decision): void {
  const path = (kind.phaseField ?? "/status/phase").split("/").slice(1);
  const phaseOf = (status: unknown): string => String(valueAt({ status }, path) ?? "");
  let phase = phaseOf(stored);
  for (const effect of decision.effects ?? []) {
    if (effect.op !== "set-status") continue;
    const next = phaseOf(effect.status);
    if (next !== phase && !kind.transitions[phase]?.includes(next)) {
      throw new Error(`the manifest has no transition from "${phase}" to "${next}"`);
    }
    phase = next;
  }
}
