// Code generated from schemas/contract.schema.json. DO NOT EDIT.

/** A count, or a percentage such as 10%. */
export type Amount = string | number;

/** By the names that the API server gives them. With neither list, anyone who has the right to approve. */
export type Approvers = { groups?: string[] | undefined; users?: string[] | undefined };

/** Copies the service's binary, config and data files for this job's `Rollback`. Outputs `Versions`. */
export type Backup = Record<string, never>;

/** What neither a job's own policy nor `phasegate job set` may exceed. */
export type Bounds = {
  /** The most tasks in flight: a count, or a percentage of the job's nodes. */
  concurrency?: Amount | undefined;
  /** The largest tolerance, of the job and of each wave. */
  failureTolerance?: Ratio | undefined;
  /** Every job begins with the `canary` and `waves` of this same policy. A job's own waves follow them. */
  requireWaves?: boolean | undefined;
};

/** A few nodes go first. If one of them fails, the rollout stops. */
export type Canary = {
  /** Whether the rest also wait for `phasegate job approve`. */
  approval?: boolean | undefined;
  /** How many go first. Default: all that `selector` matches, or 1 without it. */
  nodes?: Amount | undefined;
  /** A label selector that canaries must match. */
  selector?: string | undefined;
  /** How long the rest wait after the last canary has succeeded. */
  soak?: Duration | undefined;
};

export type Cause =
  | "NotReady"
  | "TimedOut"
  /** No such node exists, or another has taken its name. */
  | "Missing"
  /** An operator skipped it. */
  | "Operator"
  /** A younger job of the kind has changed it. */
  | "Superseded"
  /** A cause that a later host has added. */
  | "Other";

/** Fails at the first resource whose use is above the threshold. */
export type Check = {
  /** Any of `cpu`, `mem` and `disk`. */
  items?: string[] | undefined;
  /** Overrides the agent's own thresholds. */
  maxUsagePercent?: number | undefined;
  /** A job's UID. The output has `skip` unless the config is as that job's `UpdateConfig` left it. */
  undoes?: string | undefined;
  /** The output has `skip` unless the service runs this version. */
  version?: string | undefined;
};

/** Where a job that runs other jobs has them. The host hides their sensitive fields, and `phasegate job` reaches through. */
export type Children = {
  /** The `apiVersion`, `kind`, `namespace`, `name` and `uid` of the job that runs now. */
  current: string;
  /** A boolean. Where it is true, the jobs get only their Ready nodes, and the others are kept for later. */
  readyOnly?: string | undefined;
  /** Whole jobs without their names. One `*` stands for every item of a list. */
  templates: string;
};

/** Runs one of the `commands` in the agent's configuration. Outputs `Exited`, and its message is the end of what it printed. */
export type Command = {
  /** Each is one argument, whatever it holds. */
  args?: string[] | undefined;
  name: string;
  /** It may run again if a crash has interrupted it. */
  repeatable?: boolean | undefined;
  /** With these exit codes the step succeeds, and its output has `skip`. */
  skipExitCodes?: number[] | undefined;
};

export type Conclusion = { ending: Ending; reason?: string };

/** Waits for `phasegate job approve`, or for `phasegate agent confirm` on the node. */
export type Confirm = Record<string, never>;

export type Day = "Mon" | "Tue" | "Wed" | "Thu" | "Fri" | "Sat" | "Sun";

/** What to do about a job now. An empty decision means that the job is settled. */
export type Decision = {
  /** Checked as a whole, then run in order. */
  effects?: Effect[] | undefined;
  /** For a standing node job. It is carried out before the effects. */
  endRun?: EndRun | undefined;
  /**
   * For a standing node job: another controller may be serving it, so the host writes nothing into its metadata. The
   * condition `ServedByPhasegate` stands in for its waits.
   */
  servedElsewhere?: boolean | undefined;
  /** What the job waits for, shown to users. */
  waits?: Wait[] | undefined;
  /** When to call again even if nothing that was read has changed. */
  wakeAt?: Date | string | undefined;
};

/** Cordon and drain a node before a disruptive task, and uncordon it afterwards. */
export type Drain = {
  /** `false` fails a node that has a pod with an `emptyDir` volume, before any pod is removed. */
  deleteEmptyDirData?: boolean | undefined;
  /** Delete pods instead of evicting them, which ignores their disruption budgets. */
  disableEviction?: boolean | undefined;
  /** `false` turns off a drain that a lower layer asks for. */
  enabled?: boolean | undefined;
  /** `false` fails a node that has a pod without a controller, before any pod is removed. */
  force?: boolean | undefined;
  /** The time that each pod gets to stop, in place of its own. */
  gracePeriod?: Duration | undefined;
  /** Leave our cordon on a node whose task failed. */
  keepFailedCordoned?: boolean | undefined;
  /** Only pods with these labels are drained. */
  podSelector?: string | undefined;
  /** A pod that should have been gone for this long is not waited for. */
  skipWaitForDeleteTimeout?: Duration | undefined;
  /** The node fails if pods remain after this long. */
  timeout?: Duration | undefined;
};

/** A length of time, such as 30s or 1h30m, or a number of seconds. */
export type Duration = string | number;

export type Edge =
  | "succeed"
  | "fail"
  /** The following step; after the last one, the task succeeds. */
  | "next"
  /** A later step, by name. */
  | { goto: string };

/** One write. If it fails, the rest of its group is dropped; without a group, all later effects are. */
export type Effect =
  /** Replaces the status of the job being handled. */
  | { op: "set-status"; status: unknown; group?: string | undefined }
  | { object: unknown; op: "create"; group?: string | undefined }
  | { op: "patch"; patch: unknown; target: ObjectRef; group?: string | undefined }
  /** `patch` is the change to the target's `status`. */
  | { op: "patch-status"; patch: unknown; target: ObjectRef; group?: string | undefined }
  /** Dependents are collected in the background. */
  | { op: "delete"; target: ObjectRef; group?: string | undefined }
  /** Deletes a pod unless a disruption budget forbids it. */
  | { op: "evict"; target: ObjectRef; group?: string | undefined }
  /** An Event on the job being handled. */
  | { message: string; op: "event"; reason: string; type: EventType; group?: string | undefined };

/** Ends a standing job's run before its time. The run starts no further node. */
export type EndRun = {
  /** A run with another goal is left alone. */
  goal: string;
  /** Also stops the changes that have begun, as `phasegate job cancel` does. */
  interrupt?: boolean | undefined;
  reason: string;
};

/** How a rollout ended. Every ending but the first is a failure. */
export type Ending =
  | "Succeeded"
  | "ToleranceExceeded"
  | "CanaryFailed"
  | "Cancelled"
  /** The plan matched no node. */
  | "NoNodes"
  /** The plan or the policy was refused, so no rollout was made. */
  | "Invalid"
  /** An ending that a later host has added. */
  | "Other";

export type EventType = "Normal" | "Warning";

/** How a command ended, also when the step failed. */
export type Exited = {
  /** Absent if it did not start, or a signal ended it. */
  exitCode?: number | undefined;
  /** Why the node has no need of the task. */
  skip?: string | undefined;
};

/** Takes the managed service's binary from an OCI image and keeps it for this job's `Upgrade`. */
export type Fetch = {
  /**
   * The digest that the image must have, by architecture (`amd64`, `arm64`). If any is given,
   * a node of another architecture fails.
   */
  digests?: Record<string, string> | undefined;
  image: string;
  /** A job's UID. If that job's backup holds `version`, and no digest is asked for, the binary comes from there. */
  undoes?: string | undefined;
  version?: string | undefined;
};

/**
 * Without any grant, a plugin may set the status of the job it is handling, patch or delete that
 * job, and record Events on it.
 */
export type Grants = {
  /** Agent actions by name, and `drain` for steps or policy that cordon or drain a node. */
  actions?: string[] | undefined;
  /** Keys of the labels that its steps may set on their node. A trailing `*` matches any rest. */
  nodeLabels?: string[] | undefined;
  /** Images that its pods may run. A trailing `*` matches any rest. */
  podImages?: string[] | undefined;
  /**
   * Service accounts, as `namespace/name`, as which its pod steps may run in their job's namespace. A trailing `*`
   * matches any rest.
   */
  podServiceAccounts?: string[] | undefined;
  /** Whether its pods may reach into their node: privileged containers, host namespaces, host paths. */
  privilegedPods?: boolean | undefined;
  resources?: ResourceGrant[] | undefined;
  /** Secrets that the plugin may read or name in a step, as `namespace/name`. A trailing `*` matches any rest. */
  secrets?: string[] | undefined;
  /** Custom resources that its object steps may create. `serveAs` does not translate these. */
  stepObjects?: StepObjectGrant[] | undefined;
};

/** Where a job's spec lists its parts and their order, for the graph in `phasegate ui`. */
export type Graph = {
  /** Within an item, the names of those that it follows. Without this, each follows the one before it. */
  afterField?: string | undefined;
  /** A list. */
  field: string;
  /** Within an item, the name that is shown. */
  nameField: string;
  /** Within an item, its name among the status's parts, if that is another. */
  partField?: string | undefined;
};

/** After a disruptive task, its node must be Ready and stay so before the slot is freed. */
export type HealthGate = {
  stableFor?: Duration | undefined;
  /** The node fails if it has not passed by then. */
  timeout?: Duration | undefined;
};

/** Steps that the host runs. The task's timeout does not run during them. */
export type HostAction =
  | { action: "cordon" }
  | { action: "drain"; timeout: Duration }
  /** Waits for `phasegate job approve`. */
  | { action: "approval" }
  | { action: "wait-ready"; stableFor: Duration; timeout: Duration }
  | { action: "uncordon" }
  /** Sets labels on the node. */
  | {
      action: "label";
      labels: Record<string, string>;
      /** A label selector. A node that matches it is left as it is. */
      unless?: string | undefined;
    };

/** A job kind and its state diagram. Fields of a job are named by JSON pointer. */
export type JobKind = {
  apiVersion: string;
  children?: Children | undefined;
  /** Keys of the status that only this plugin writes. If another controller has written one, the job is held. */
  exclusiveStatus?: string[] | undefined;
  /** Phases that tools show as a failure. */
  failed?: string[] | undefined;
  /** Held on each job until `finalize` is done. A node job without one gets the host's. */
  finalizer?: string | undefined;
  /** Kinds of the job's own group that the plugin creates for another controller. `serveAs` does not move them. */
  foreignKinds?: Kind[] | undefined;
  graph?: Graph | undefined;
  /** The plugin also gets, as refusals, effects that were not granted, met a server error or got no answer. */
  hearsEveryFailure?: boolean | undefined;
  kind: string;
  nodeFields?: NodeFields | undefined;
  parts?: Parts | undefined;
  phaseField?: string | undefined;
  /** How `phasegate job revert` changes a copy of a finished job. Without any, the kind cannot be reverted. */
  revert?: RevertField[] | undefined;
  /** Fields that must reach no guard, task, log or record. */
  sensitiveFields?: string[] | undefined;
  /** The job never ends, and runs again whenever there is work. None of its phases is final. */
  standing?: boolean | undefined;
  /** Phases that tools show as a success. */
  succeeded?: string[] | undefined;
  /** The phases that may follow each phase. A new job's phase is `""`. A phase that leads nowhere is final. */
  transitions: Record<string, string[]>;
};

/** One run of a standing job. */
export type JobRun = {
  /** An earlier run has begun this work, so any node may be the canary if `canary.selector` matches none. */
  continues?: boolean | undefined;
  /**
   * What the run is for, in the plugin's own words. It comes back in the progress, and in the frozen job's
   * annotation `phasegate.dev/run`.
   */
  goal: string;
};

/** A resource type, as `apiVersion` and `kind` name it in a manifest. */
export type Kind = { apiVersion: string; kind: string };

/** Kubernetes' label selector. An empty one matches everything. */
export type LabelSelector = {
  matchExpressions?: Requirement[] | undefined;
  matchLabels?: Record<string, string> | undefined;
};

/** Who a plugin is and what it needs. */
export type Manifest = {
  description?: string | undefined;
  grants?: Grants | undefined;
  /** The kind that this plugin owns. A guard has none. */
  job?: JobKind | undefined;
  /** The guard says whether things are well, so a wave's soak counts only while it has no objection. */
  judgesHealth?: boolean | undefined;
  name: string;
  /** Verbs that it asks for on whichever kinds its operator grants, for a plugin whose settings say what it works on. */
  onGrantedKinds?: Verb[] | undefined;
  version: string;
};

/** What a person must give before a wait can end. `phasegate status` then lists the job, and an alert counts it. */
export type Needs =
  | "approval"
  /** Something is wrong with the job or with what it relies on. */
  | "repair";

/**
 * Asks whether the node needs a reboot, by the file or command in the agent's configuration. If it does not, the output
 * has `skip`.
 */
export type NeedsReboot = Record<string, never>;

/** Where a node job's spec chooses its nodes, for `phasegate job retry` and `revert`. */
export type NodeFields = { names: string; selector?: string | undefined };

export type NodeProgress = {
  awaitingApproval?: boolean;
  /** Set when the host, not the plugin or a step, decided the state. */
  cause?: Cause;
  name: string;
  /** Why it failed, was left out, or waits. */
  reason?: string;
  /** Set once the host knows how the node stands after a disruptive task that did not succeed. */
  recovery?: Recovery;
  /** Finished steps of all stages, in order. */
  results?: StepResult[];
  /** The stage of its latest task. */
  stage?: string;
  state: NodeState;
  /** The step in progress. */
  step?: string;
};

export type NodeSelection =
  /** In this order; a repeated name counts once. */
  | { names: string[] }
  /** In name order. */
  | { selector: LabelSelector };

export type NodeState =
  | "Running"
  | "Succeeded"
  | "Failed"
  | "Skipped"
  /** Waiting for its first task, or for its next stage. */
  | "Pending"
  /** It timed out, or a step was interrupted and could not be repeated. */
  | "Unknown"
  /** It did not qualify. This counts in the conclusion but does not stop dispatch. */
  | "Rejected"
  /** The rollout stopped before this node was done. */
  | "Cancelled";

/** One object as it was read. Writes apply only to this UID and, if given, this version. */
export type ObjectRef = {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string | undefined;
  resourceVersion?: string | undefined;
  uid?: string | undefined;
};

export type Operator = "In" | "NotIn" | "Exists" | "DoesNotExist";

/** One value of an earlier step's output, and where it goes, as text. It needs either `at` or `env`. */
export type OutputRef = {
  /** A JSON pointer into an agent step's `input`, or into the `spec` of an object step's `object`, such as `/spec/path`. */
  at?: string | undefined;
  /** Stands in for a value that is missing. Without it, the step then fails before it runs. */
  default?: string | undefined;
  /** An environment variable for each container of a pod step. */
  env?: string | undefined;
  /** A JSON pointer into that step's output, such as `/path`. */
  field: string;
  /** The name of an earlier step of the same task. */
  step: string;
};

/** Where a job's status lists its tasks or targets, for `phasegate job status`. */
export type Parts = {
  /** A map from name to part, or a list of parts. */
  field: string;
  /** Within a part of a list, its name. */
  nameField?: string | undefined;
  /** What one part is called, such as `task`. */
  noun: string;
  /** Within a part, its phase. Empty if the part is the phase itself. */
  phaseField?: string | undefined;
  /** Within a part, the text that explains its phase. */
  reasonField?: string | undefined;
};

/** Which nodes a job works on, in which stages, and how fast. */
export type Plan = {
  /** The kind's defaults. The operator's defaults override them. */
  defaults?: Policy | undefined;
  nodes: NodeSelection;
  /** What the job's own spec asks for. It overrides the operator's defaults. */
  policy?: Policy | undefined;
  /** Every plan of a standing job has one, and no other plan may. */
  run?: JobRun | undefined;
  /** A stage starts when the one before it is complete on every node. */
  stages: Stage[];
};

/** What a step's pod has besides the host's own labels and annotations. */
export type PodMetadata = {
  annotations?: Record<string, string> | undefined;
  labels?: Record<string, string> | undefined;
};

/** How a rollout proceeds. Every key is optional, so that policies can be layered. */
export type Policy = {
  /** Who may approve. With this, the job's author never may, and nobody approves ahead. */
  approvers?: Approvers | undefined;
  /** What no job of the kind may exceed. Only the operator's `rollout` may have it. */
  bounds?: Bounds | undefined;
  canary?: Canary | undefined;
  /** Tasks in flight at once: a count, or a percentage of the job's nodes. Default 1. */
  concurrency?: Amount | undefined;
  drain?: Drain | undefined;
  /** The share of nodes that may fail, as `0.1` or `10%`. Default 0. */
  failureTolerance?: Ratio | undefined;
  healthGate?: HealthGate | undefined;
  /** A label key. Nodes run in the order of its values; nodes without it run last. */
  orderBy?: string | undefined;
  /** How long the job may go without progress before it counts as stalled. Default 1h. */
  stallAfter?: Duration | undefined;
  /** What to do with a node that a younger job of the same kind has changed. Default `fail`. */
  superseded?: Superseded | undefined;
  /** Time for one task, from dispatch. Approval, drain and the health gate do not count. Default 5m. */
  timeout?: Duration | undefined;
  /** Limits on the disruptive tasks of all jobs together. */
  topology?: TopologyLimit[] | undefined;
  /** How long a job that has ended is kept. Default: until it is deleted. */
  ttlAfterFinished?: Duration | undefined;
  /** What to do with a node that is not Ready. Default `fail`. */
  unavailable?: Unavailable | undefined;
  /** How long after the rollout's start `unavailable: wait` gives up on a node. Default 24h. */
  unavailableDeadline?: Duration | undefined;
  /** Groups of nodes that run one after another, behind the canaries. The nodes left over are the last wave. */
  waves?: Wave[] | undefined;
  /** Tasks start only inside one of these. None means always. */
  windows?: Window[] | undefined;
};

/** The state of a job's rollout. It appears once every node has been validated. */
export type Progress = {
  /** Set once, when the rollout is over. */
  conclusion?: Conclusion;
  /** For a standing job: the goal of the run that this is about. */
  goal?: string;
  /** In the plan's order. A large job sheds detail, successes first, and then whole entries. */
  nodes: NodeProgress[];
  /** The stage now running, or the last one that ran. */
  stage: string;
  /** Whether any task has been sent. */
  started: boolean;
  /** Exact, however much detail was shed. */
  totals: Totals;
};

/** Pulls images through CRI, with the step's Secrets matched by registry. Outputs `Pulled`. */
export type Pull = {
  images: string[];
  /** Further passes over the images that failed. */
  retries?: number | undefined;
};

export type Pulled = {
  /** In the order of the input. */
  images: PulledImage[];
};

export type PulledImage = { image: string; present: boolean; reason?: string };

/** A share from 0 to 1, such as 0.1 or 10%. */
export type Ratio = string | number;

/** What the object of an object step says of the work. */
export type Reading = {
  /**
   * The host acts on the reading only when it has stood through two of the node's heartbeats this far apart.
   * That lets a reading rest on a report that has not come, which a silent node could not have sent. At most 1h.
   */
  aliveFor?: Duration | undefined;
  /** What the work waits for, or why it failed. */
  message?: string | undefined;
  /** The step's output, if the work has ended. */
  output?: unknown;
  state: WorkState;
};

/** Reboots the node, and succeeds when it is back with a new boot ID. */
export type Reboot = Record<string, never>;

/** How a node stands after a disruptive task has changed it and not succeeded. */
export type Recovery =
  /** The cleanup steps succeeded, and the node is Ready and has sent a heartbeat since. */
  | "RolledBack"
  /** No cleanup step ran, and the node is Ready and has sent a heartbeat since. */
  | "Ready"
  /** A cleanup step failed, or the node did not come back. The host has marked the Node as broken. */
  | "Broken"
  /** Nobody looked: an operator skipped the node, or it was deleted. */
  | "Released"
  /** A state that a later host has added. */
  | "Other";

/**
 * An effect of the previous decision that the API server refused: AlreadyExists, 403, 404, 422, or
 * an eviction's 429. A plugin that still wants the effect returns it again; the host paces the retries.
 */
export type Refusal = {
  /** The HTTP status code. */
  code: number;
  message: string;
  /** The API server's reason, such as `AlreadyExists`. */
  reason: string;
  target: ObjectRef;
  verb: Verb;
};

export type Requirement = { key: string; operator: Operator; values?: string[] | undefined };

/** Verbs on one kind. */
export type ResourceGrant = {
  apiVersion: string;
  kind: string;
  /** Objects that do not match are invisible to reads and cannot be written. */
  labelSelector?: string | undefined;
  /** Empty means every namespace. */
  namespaces?: string[] | undefined;
  /** In a manifest: the plugin loads without this grant, and only a call that uses it fails. */
  optional?: boolean | undefined;
  verbs: Verb[];
};

/** A field in which a revert differs from the job that it takes back. With only `field`, the revert leaves it out. */
export type RevertField = {
  /** The job's own text, up to the first occurrence of this. */
  cutAt?: string | undefined;
  /** A key under `/spec`, or an annotation. With `value`, a last key of `*` stands for every key that the map has. */
  field: string;
  /** Why a node whose step gave no such value is left out. Without this, the node's revert leaves the field out. */
  ifMissing?: string | undefined;
  /** A JSON pointer into that output. */
  output?: string | undefined;
  /** The step whose output has each node's own value. */
  step?: string | undefined;
  /** The same for every node. */
  value?: unknown;
};

/** Restores this job's backup, restarts, and checks health. Outputs `Versions`. */
export type Rollback = Record<string, never>;

/** Who runs a step, and what they run. */
export type Run =
  /** A built-in action of the node's agent, or an executable in its actions folder. */
  | {
      agent: {
        action: string;
        input?: unknown;
        /** Secrets that the agent reads for this step. Their values never enter the task. */
        secrets?: SecretRef[] | undefined;
      };
    }
  /**
   * A pod on the node, by default in the host's namespace and run once. It succeeds if all its containers do.
   * A termination message that is JSON becomes the step's output; any other becomes its message.
   */
  | { pod: { spec: unknown } }
  /**
   * An object that asks another controller to do the work. The host names it, creates it once and deletes it
   * afterwards, and the plugin's `read-step` says how the work went. `serveAs` does not translate it.
   */
  | {
      object: {
        /** Without a name or a status. */
        object: unknown;
        /** Secrets that the object names, so that the grants bound them too. */
        secrets?: SecretRef[] | undefined;
        /** Written once, unless the object has a status by then. The work must not start without it. */
        status?: unknown;
      };
    }
  | { host: HostAction };

export type SecretRef = { name: string; namespace: string };

export type Stage = {
  /** A disruptive task has its node to itself, counts toward topology limits, and is drained for. */
  disruptive?: boolean | undefined;
  /**
   * A disruptive task takes its node and its place in the zones only after its preparation steps, so that those can
   * wait for another job.
   */
  locksLate?: boolean | undefined;
  /** A DNS label of at most 30 characters, because tasks are named from it. */
  name: string;
};

/** One step of a task. Edges only lead forward, so no step runs twice. */
export type Step = {
  /**
   * The step follows a success, and comes after the policy's health gate and uncordon. Such steps are the last of
   * their list.
   */
  afterwards?: boolean | undefined;
  /**
   * The step undoes earlier work, so it runs even after the task is cancelled or has timed out, and after a step
   * whose outcome is unknown.
   */
  cleanup?: boolean | undefined;
  /** For a pod step: the pod runs in the job's namespace, as the service account that its spec names. */
  inJobNamespace?: PodMetadata | undefined;
  /** If this preparation step succeeds with a text under `skip` in its output, the node is Skipped for that reason. */
  maySkip?: boolean | undefined;
  /** Unique within the task. */
  name: string;
  /** Default `fail`. */
  onFailure?: Edge | undefined;
  /** Default `next`. */
  onSuccess?: Edge | undefined;
  /**
   * The step disturbs nothing, so it runs before the drain and before the task is checked again. The host knows that
   * of approvals and of the agent's `check`, `fetch`, `confirm` and `phasegate/needs-reboot`.
   */
  preparation?: boolean | undefined;
  /**
   * For a pod step that can safely run again: how many more pods it gets, within the task's timeout, if one fails or
   * is lost.
   */
  retries?: number | undefined;
  run: Run;
  /** Values that the step takes from the outputs of earlier steps. */
  uses?: OutputRef[] | undefined;
};

export type StepObjectGrant = {
  apiVersion: string;
  kind: string;
  /** Empty means every namespace. */
  namespaces?: string[] | undefined;
};

export type StepOutcome =
  | "Succeeded"
  | "Failed"
  /** It was interrupted, cannot be repeated, and nothing shows whether it took effect. */
  | "Unknown";

/** How one step ended. */
export type StepResult = {
  /** By the runner's clock. No deadline depends on it. */
  finishedAt: string;
  /** Why it failed, or the tail of what it printed. */
  message?: string;
  name: string;
  outcome: StepOutcome;
  /** The action's own result, such as the versions before and after. */
  output?: unknown;
};

export type Superseded =
  /** The node counts as failed. */
  | "fail"
  /** The node is left out. */
  | "skip"
  /** The task is sent anyway, for jobs that do not undo each other. */
  | "run";

/** How many nodes that share a value of a label may be disrupted at once. */
export type TopologyLimit = {
  /** A node label, such as `topology.kubernetes.io/zone`. */
  key: string;
  /** A count, or a percentage of the nodes with that value. */
  maxDisrupted: Amount;
};

/** How many nodes are in each state. */
export type Totals = {
  cancelled: number;
  failed: number;
  nodes: number;
  pending: number;
  rejected: number;
  running: number;
  skipped: number;
  succeeded: number;
  unknown: number;
};

export type Unavailable =
  /** The node counts as failed. */
  | "fail"
  /** The node is left out. */
  | "skip"
  /** The node keeps its place, without a slot, until it is Ready or the deadline passes. */
  | "wait"
  /** The task is sent anyway. */
  | "try";

/** Merges values into the service's YAML config, restarts, and checks health. A success outputs its job's UID as `job`. */
export type UpdateConfig = {
  /**
   * Paths such as `a.b[0].c`, with `\.` for a dot in a key. `true`, `false`, `null` and numbers are typed,
   * and `{a,b}` is a list.
   */
  fields: Record<string, string>;
  /**
   * A job's UID. The config becomes what it was before that job's update, whose paths `fields` must all name. Their
   * values are not used.
   */
  undoes?: string | undefined;
};

/**
 * Swaps in the fetched binary, restarts, and checks version and health. Outputs `Versions`, and after a success its
 * job's UID as `job`.
 */
export type Upgrade = {
  /** Goes to a lower version even if the agent's profile refuses that. An agent of 0.1.0 refuses a step that sets it. */
  allowDowngrade?: boolean | undefined;
  /** Fails, and changes nothing, if the service runs another version than this. */
  replaces?: string | undefined;
  version: string;
};

export type Verb = "get" | "list" | "create" | "patch" | "patch-status" | "delete" | "evict";

/** What the service itself reported, also when the step failed. Empty means unknown. */
export type Versions = {
  current?: string;
  /** The version that this step replaced, if it replaced one. */
  previous?: string;
};

/** One thing that a job waits for. */
export type Wait = {
  /** Set if the wait will not end by itself. Hosts of 0.1.0 refuse the key. */
  needs?: Needs | undefined;
  reason: string;
  /** What waits: a task, a target or a party. Empty for the job as a whole. */
  subject?: string | undefined;
};

/** A group of nodes that starts when the wave before it has ended. */
export type Wave = {
  /** Whether the next wave also waits for `phasegate job approve`. */
  approval?: boolean | undefined;
  /** In place of the job's: a count, or a percentage of the wave's nodes. */
  concurrency?: Amount | undefined;
  /** The share of the wave's nodes that may fail, in place of the job's. */
  failureTolerance?: Ratio | undefined;
  /** A count, or a percentage of the job's nodes. Default: all that `selector` matches, or all that are left. */
  nodes?: Amount | undefined;
  /** A label selector that its nodes must match. */
  selector?: string | undefined;
  /** How long the next wave waits after this one has ended. */
  soak?: Duration | undefined;
};

/** A weekly span of local time. One that ends before it starts runs into the next day. */
export type Window = {
  /** The days on which it starts. None means every day. */
  days?: Day[] | undefined;
  /** `HH:MM`; `24:00` is the end of the day. */
  end: string;
  /** `HH:MM`. */
  start: string;
  /** An IANA name, such as `Europe/Berlin`. Default UTC. */
  timeZone?: string | undefined;
  /** A node label that names each node's own time zone, as in `Europe.Berlin`. A node without it has `timeZone`. */
  timeZoneLabel?: string | undefined;
};

export type WorkState =
  | "Succeeded"
  | "Failed"
  /** The work goes on, or may yet start. The task keeps its node, even after its timeout. */
  | "Running"
  /**
   * Nothing has reached the node. The host deletes the object, and makes another under a new name unless the task
   * is stopping. A task that is stopping waits out `aliveFor` without heartbeats.
   */
  | "NotStarted"
  /** The work failed, and its change has been undone. */
  | "RolledBack"
  /** Nothing shows whether the work took effect, and nothing more will happen. */
  | "Unknown";
