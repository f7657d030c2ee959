// What the API sends. These are the documents of `-o json`, with only the fields that the page reads.

export type NodeState =
  "Pending" | "Running" | "Succeeded" | "Failed" | "Unknown" | "Rejected" | "Skipped" | "Cancelled";
export type Totals = Record<Lowercase<NodeState> | "nodes", number>;
export type JobRef = { apiVersion: string; kind: string; namespace?: string; name: string; uid: string };
export type Wait = { subject?: string; reason: string; plugin?: string };
export type Entry = { by: string; action: string; at: string; detail?: string; reason?: string };
export type Host = { leading: boolean | null; lease: string; name: string; version: string; warning?: string };
export type Envelope = { user: string; server: string; host: Host; problems: string[]; data: unknown };

export type Need = {
  cause: string;
  subject: string;
  reason: string;
  command: string;
  job?: JobRef;
  node?: string;
  plugin?: string;
};

export type JobSummary = {
  job: JobRef;
  phase: string;
  state: "active" | "succeeded" | "failed" | "cancelled";
  createdAt: string;
  endedAt?: string;
  totals?: Totals;
  message?: string;
  parent?: JobRef;
  need?: Need;
  childNeeds?: string;
};

export type Overview = {
  needs: Need[];
  host: Host;
  problems: string[];
  plugins: Plugin["summary"][];
  nodes: NodeCounts;
  running: JobSummary[];
  recent: JobSummary[];
};

export type NodeProgress = {
  name: string;
  state: NodeState;
  reason?: string;
  step?: string;
  awaitingApproval?: boolean;
};

export type Wave = {
  number: number;
  canary: boolean;
  phase: "Pending" | "Running" | "Passed" | "Ended" | "Stopped";
  policy: { selector?: string; concurrency?: string; failureTolerance?: string; soak?: string; approval?: boolean };
  nodes: string[];
  empty?: string;
};

export type Rollout = {
  stage: string;
  stages: string[];
  totals: Totals;
  policy: Record<string, unknown>;
  waves?: Wave[];
  estimate?: { seconds: number; approvals: number; laterStages: number };
};

export type Vertex = { name: string; part: string; phase: string; state: NodeState; reason?: string; after: string[] };

export type JobDetail = {
  summary: JobSummary;
  view: {
    warnings?: string[];
    reason?: string;
    author?: string;
    waits: Wait[];
    steering?: Entry[];
    rollout?: Rollout;
    nodes?: NodeProgress[];
    graph?: Vertex[];
  };
  places: { zone?: string; start?: number; end?: number }[];
  commands: string[];
  widerRetry?: string;
  children: JobSummary[];
  current?: JobDetail;
};

export type Step = {
  name: string;
  state: string;
  finishedAt?: string;
  log?: { outcome: "Succeeded" | "Failed" | "Unknown"; message?: string; output?: unknown };
};

export type Chosen = {
  node: NodeProgress;
  waits: Wait[];
  heldBy: { job: JobRef }[];
  stages: { name: string; phase: string; steps: Step[] }[];
};

export type HistoryEntry = {
  job: JobRef;
  stage: string;
  startedAt: string;
  endedAt: string;
  phase: NodeState | "TimedOut";
  skipped?: boolean;
  recovery?: string;
  reason?: string;
  from?: string;
  to?: string;
};

export type NodeSummary = {
  name: string;
  ready: boolean;
  version: string;
  zone?: string;
  agent: { state: string; version?: string };
  cordon?: { owner: string };
  broken?: { job: string; reason: string };
  tasks?: { job: JobRef; phase: string; step: string; unreported: boolean }[];
  last?: HistoryEntry;
};

export type NodeCounts = {
  total: number;
  notReady: number;
  cordoned: number;
  broken: number;
  versions: Record<string, number>;
  agents: Record<string, number | undefined>;
};

export type NodeDetail = {
  node: NodeSummary;
  labels: Record<string, string>;
  history: { agent?: { profile?: string; startedAt: string }; tasks: HistoryEntry[]; releases: Entry[] } | null;
  problem: string | null;
};

export type Plugin = {
  summary: { name: string; guard: boolean; serving: boolean; trouble?: string };
  status: {
    world?: string;
    observedResourceVersion?: string;
    manifest?: { version: string; description?: string; job?: { apiVersion: string; kind: string } };
    grants?: { resources?: { kind: string; verbs: string[]; namespaces?: string[]; labelSelector?: string }[] };
    requires?: string[];
    revisions?: { number: number; version: string; digest: string; loadedAt: string }[];
    lastRefusal?: { reason: string; message: string; lastTransitionTime: string };
  };
};

export type PlannedNode = {
  name: string;
  outcome: "Run" | "Wait" | "Skip" | "Reject";
  wave?: number;
  reason?: string;
  plugin?: string;
  stages?: { name: string; steps: string[] }[];
};

export type Forecast = {
  job: JobRef;
  plugin: string;
  guards: string[];
  hasRollout: boolean;
  policy: Record<string, unknown>;
  operatorLimits: Record<string, unknown>;
  waits: Wait[];
  nodes: PlannedNode[];
  later?: string[];
  start?: string;
  audits?: { guard: string; hold?: string; nodes: unknown[] }[];
  wouldFail?: string;
};
