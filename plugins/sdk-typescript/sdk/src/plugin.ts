// What authors declare, for each world of the contract.
//
// A handler that throws an Error gives the contract's error, whose message users see. A TypeError, ReferenceError or
// RangeError is taken for a bug: the call crashes, and the host reports the file and line.

import type * as z from "zod";
import type { Context } from "./context.ts";
import type * as contract from "./contract.ts";
import type { KubeObject, Node } from "./object.ts";

/** A job. A spec or a status that it lacks is read as `{}`, so that the schema's defaults apply. */
export interface Job<Spec = unknown, Status = unknown> extends KubeObject {
  spec: Spec;
  status: Status;
}

/** Why something waits, and when to ask again even if nothing has changed. */
export interface Hold {
  reason: string;
  until?: Date | undefined;
}

export type Passage = "open" | { closed: Hold };

/** A deferred node keeps its place in the queue. A skipped one is no failure, and a rejected one is. */
export type Verdict = "accept" | { defer: Hold } | { skip: string } | { reject: string };

/** One write. If it fails, the rest of its group is dropped; without a group, all later effects are. */
export type Effect<Status = unknown> =
  | Exclude<contract.Effect, { op: "set-status" }>
  | (Extract<contract.Effect, { op: "set-status" }> & { status: Status });

/** What to do about a job now. `{}` means that the job is settled. */
export interface Decision<Status = unknown> extends Omit<contract.Decision, "effects"> {
  /** Checked as a whole, then run in order. */
  effects?: Effect<Status>[];
}

/** A node that is about to get a task. */
export interface Target {
  node: Node;
  /** Its results from earlier stages. */
  earlier: contract.StepResult[];
}

/** An object step in progress. */
export interface ObjectStep {
  name: string;
  /** As the cluster has it now. */
  object: KubeObject;
  node: Node;
  /** The task has been cancelled or has timed out. */
  stopping: boolean;
}

/** A column of `kubectl get`, before the age. */
export interface Column {
  name: string;
  type: "string" | "integer" | "number" | "boolean" | "date";
  jsonPath: string;
}

/** What a CRD needs besides the schemas of the spec and the status. */
export interface CrdOptions {
  plural: string;
  scope: "Cluster" | "Namespaced";
  columns?: Column[];
  shortNames?: string[];
  /** Other versions to serve with the same schema. Objects are stored in the kind's own. */
  alsoServes?: string[];
}

interface About<Settings, Spec, Status, NewStatus> {
  manifest: contract.Manifest;
  /** `settings` in the plugin's configuration. A key that it does not name refuses the load. */
  settings?: z.ZodType<Settings>;
  spec?: z.ZodType<Spec>;
  /** A new job has no status, so each field must be optional or have a default. */
  status?: z.ZodType<Status, NewStatus>;
  /** Checks what the schema cannot, such as `cx.sources()`. An error refuses the load, and so does any read. */
  checkSettings?(cx: Context<Settings>): void;
}

/** May a job send work downstream, and to which nodes? An error holds the job. */
interface Gate<Settings, Spec, Status> {
  canDownstreamPhase?(cx: Context<Settings>, job: Job<Spec, Status>): Passage;
  /**
   * Why the job may not run as it is written, where waiting would not help. A node job then has every node rejected.
   * A guard cannot end any other job, so that one is held.
   */
  rejectJob?(cx: Context<Settings>, job: Job<Spec, Status>): string | undefined;
  /** Asked when the rollout starts, and again just before each of the node's tasks. `job` is frozen, without status. */
  validateNode?(cx: Context<Settings>, job: Job<Spec, Status>, node: Node): Verdict;
  /** In place of `validateNode`, to share one read among many nodes. */
  validateNodes?(cx: Context<Settings>, job: Job<Spec, Status>, nodes: Node[]): Verdict[];
}

/** What each phase of a job does. An error changes nothing: users see it, and the host tries again later. */
interface Phases<Settings, Spec, Status, NewStatus> {
  manifest: { job: contract.JobKind };
  /** Leave it out for a kind whose CRD is installed by other means. */
  crd?: CrdOptions;
  handlePhase(cx: Context<Settings>, job: Job<Spec, Status>): Decision<NoInfer<NewStatus>>;
  /**
   * Called while the job is being deleted, until it returns undefined. It needs a finalizer in the manifest.
   * A spec that does not fit its schema must not block the deletion, so it is undefined here.
   */
  finalize?(cx: Context<Settings>, job: Job<Spec | undefined, Status>): Decision<NoInfer<NewStatus>> | undefined;
  /** Called in place of `handlePhase` for a job that does not fit the schemas, to fail it with the reason. */
  handleUnreadable?(cx: Context<Settings>, job: KubeObject, reason: string): Decision<NoInfer<NewStatus>>;
}

/** What a job sends to nodes. */
interface NodeTasks<Settings, Spec, Status> {
  /** Called until it gives a plan. An error means that the job is invalid, and comes back in `cx.progress()`. */
  planRollout(cx: Context<Settings>, job: Job<Spec, Status>): contract.Plan | undefined;
  /** The steps of one node in one stage. `job` is the frozen copy. An error rejects the node. */
  planTask(cx: Context<Settings>, job: Job<Spec, Status>, stage: string, target: Target): contract.Step[];
  /** What the object of an object step says of the work. After an error the step goes on waiting. */
  readStep?(cx: Context<Settings>, job: Job<Spec, Status>, step: ObjectStep): contract.Reading;
}

/** A plugin of any world: what `src/plugin.ts` exports by default. */
export type Plugin<Settings = unknown, Spec = unknown, Status = unknown, NewStatus = unknown> = {
  world: "guard" | "job" | "node-job";
} & About<Settings, Spec, Status, NewStatus> &
  Gate<Settings, Spec, Status> &
  Partial<Omit<Phases<Settings, Spec, Status, NewStatus>, "manifest"> & NodeTasks<Settings, Spec, Status>>;

/** An operator's own rule, stacked on other plugins' kinds. */
export function defineGuard<Settings, Spec, Status>(
  guard: About<Settings, Spec, Status, unknown> & Gate<Settings, Spec, Status>,
): Plugin<Settings, Spec, Status> {
  return { ...guard, world: "guard" };
}

/** A kind that works through Kubernetes objects alone. */
export function defineJob<Settings, Spec, Status, NewStatus>(
  job: About<Settings, Spec, Status, NewStatus> & Phases<Settings, Spec, Status, NewStatus>,
): Plugin<Settings, Spec, Status, NewStatus> {
  return { ...job, world: "job" };
}

/** A kind that also sends tasks to nodes. */
export function defineNodeJob<Settings, Spec, Status, NewStatus>(
  job: About<Settings, Spec, Status, NewStatus> &
    Phases<Settings, Spec, Status, NewStatus> &
    Gate<Settings, Spec, Status> &
    NodeTasks<Settings, Spec, Status>,
): Plugin<Settings, Spec, Status, NewStatus> {
  return { ...job, world: "node-job" };
}
