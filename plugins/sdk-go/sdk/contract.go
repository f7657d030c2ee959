// Code generated from contract.schema.json by generate.sh. DO NOT EDIT.

package sdk

import (
	"encoding/json"
	"time"
)

// A count, or a percentage such as 10%.
// +kubebuilder:validation:Schemaless
// +kubebuilder:pruning:PreserveUnknownFields
type Amount string

// UnmarshalJSON takes a string or a number.
func (v *Amount) UnmarshalJSON(text []byte) error { return unmarshalScalar(text, (*string)(v)) }

// By the names that the API server gives them. With neither list, anyone who has the right to approve.
type Approvers struct {
	Groups []string `json:"groups,omitzero"`
	Users  []string `json:"users,omitzero"`
}

// Copies the service's binary, config and data files for this job's [Rollback]. Outputs [Versions].
type Backup struct {
}

// What neither a job's own policy nor `phasegate job set` may exceed.
type Bounds struct {
	// The most tasks in flight: a count, or a percentage of the job's nodes.
	Concurrency Amount `json:"concurrency,omitzero"`
	// The largest tolerance, of the job and of each wave.
	FailureTolerance Ratio `json:"failureTolerance,omitzero"`
	// Every job begins with the `canary` and `waves` of this same policy. A job's own waves follow them.
	RequireWaves bool `json:"requireWaves,omitzero"`
}

// A few nodes go first. If one of them fails, the rollout stops.
type Canary struct {
	// Whether the rest also wait for `phasegate job approve`.
	Approval bool `json:"approval,omitzero"`
	// How many go first. Default: all that `selector` matches, or 1 without it.
	Nodes Amount `json:"nodes,omitzero"`
	// A label selector that canaries must match.
	Selector string `json:"selector,omitzero"`
	// How long the rest wait after the last canary has succeeded.
	Soak Duration `json:"soak,omitzero"`
}

// +kubebuilder:validation:Enum=NotReady;TimedOut;Missing;Operator;Superseded;Other
type Cause string

const (
	CauseNotReady Cause = "NotReady"
	CauseTimedOut Cause = "TimedOut"
	// No such node exists, or another has taken its name.
	CauseMissing Cause = "Missing"
	// An operator skipped it.
	CauseOperator Cause = "Operator"
	// A younger job of the kind has changed it.
	CauseSuperseded Cause = "Superseded"
	// A cause that a later host has added.
	CauseOther Cause = "Other"
)

// Fails at the first resource whose use is above the threshold.
type Check struct {
	// Any of `cpu`, `mem` and `disk`.
	Items []string `json:"items,omitzero"`
	// Overrides the agent's own thresholds.
	MaxUsagePercent *float64 `json:"maxUsagePercent,omitzero"`
	// A job's UID. The output has `skip` unless the config is as that job's [UpdateConfig] left it.
	Undoes string `json:"undoes,omitzero"`
	// The output has `skip` unless the service runs this version.
	Version string `json:"version,omitzero"`
}

// Where a job that runs other jobs has them. The host hides their sensitive fields, and `phasegate job` reaches through.
type Children struct {
	// Whole jobs without their names. One `*` stands for every item of a list.
	Templates string `json:"templates"`
	// The `apiVersion`, `kind`, `namespace`, `name` and `uid` of the job that runs now.
	Current string `json:"current"`
	// A boolean. Where it is true, the jobs get only their Ready nodes, and the others are kept for later.
	ReadyOnly string `json:"readyOnly,omitzero"`
}

// Runs one of the `commands` in the agent's configuration. Outputs [Exited], and its message is the end of what it printed.
type Command struct {
	Name string `json:"name"`
	// Each is one argument, whatever it holds.
	Args []string `json:"args,omitzero"`
	// It may run again if a crash has interrupted it.
	Repeatable bool `json:"repeatable,omitzero"`
	// With these exit codes the step succeeds, and its output has `skip`.
	SkipExitCodes []int `json:"skipExitCodes,omitzero"`
}

type Conclusion struct {
	Ending Ending `json:"ending"`
	Reason string `json:"reason,omitzero"`
}

// Waits for `phasegate job approve`, or for `phasegate agent confirm` on the node.
type Confirm struct {
}

// +kubebuilder:validation:Enum=Mon;Tue;Wed;Thu;Fri;Sat;Sun
type Day string

const (
	DayMon Day = "Mon"
	DayTue Day = "Tue"
	DayWed Day = "Wed"
	DayThu Day = "Thu"
	DayFri Day = "Fri"
	DaySat Day = "Sat"
	DaySun Day = "Sun"
)

// What to do about a job now. An empty decision means that the job is settled.
type Decision struct {
	// Checked as a whole, then run in order.
	Effects []Effect `json:"effects,omitzero"`
	// For a standing node job. It is carried out before the effects.
	EndRun *EndRun `json:"endRun,omitzero"`
	// For a standing node job: another controller may be serving it, so the host writes nothing into its metadata. The
	// condition `ServedByPhasegate` stands in for its waits.
	ServedElsewhere bool `json:"servedElsewhere,omitzero"`
	// What the job waits for, shown to users.
	Waits []Wait `json:"waits,omitzero"`
	// When to call again even if nothing that was read has changed.
	WakeAt time.Time `json:"wakeAt,omitzero"`
}

// Cordon and drain a node before a disruptive task, and uncordon it afterwards.
type Drain struct {
	// `false` fails a node that has a pod with an `emptyDir` volume, before any pod is removed.
	// True unless it is set.
	DeleteEmptyDirData *bool `json:"deleteEmptyDirData,omitzero"`
	// Delete pods instead of evicting them, which ignores their disruption budgets.
	DisableEviction bool `json:"disableEviction,omitzero"`
	// `false` turns off a drain that a lower layer asks for.
	// True unless it is set.
	Enabled *bool `json:"enabled,omitzero"`
	// `false` fails a node that has a pod without a controller, before any pod is removed.
	// True unless it is set.
	Force *bool `json:"force,omitzero"`
	// The time that each pod gets to stop, in place of its own.
	GracePeriod Duration `json:"gracePeriod,omitzero"`
	// Leave our cordon on a node whose task failed.
	KeepFailedCordoned bool `json:"keepFailedCordoned,omitzero"`
	// Only pods with these labels are drained.
	PodSelector string `json:"podSelector,omitzero"`
	// A pod that should have been gone for this long is not waited for.
	SkipWaitForDeleteTimeout Duration `json:"skipWaitForDeleteTimeout,omitzero"`
	// The node fails if pods remain after this long.
	Timeout Duration `json:"timeout,omitzero"`
}

// A length of time, such as 30s or 1h30m, or a number of seconds.
// +kubebuilder:validation:Schemaless
// +kubebuilder:pruning:PreserveUnknownFields
type Duration string

// UnmarshalJSON takes a string or a number.
func (v *Duration) UnmarshalJSON(text []byte) error { return unmarshalScalar(text, (*string)(v)) }

// Set one field.
type Edge struct {
	Succeed bool `json:"-"`
	Fail    bool `json:"-"`
	// The following step; after the last one, the task succeeds.
	Next bool `json:"-"`
	// A later step, by name.
	Goto string `json:"goto,omitzero"`
}

// MarshalJSON writes a choice without a value as a bare word.
func (v Edge) MarshalJSON() ([]byte, error) {
	switch {
	case v.Succeed:
		return []byte(`"succeed"`), nil
	case v.Fail:
		return []byte(`"fail"`), nil
	case v.Next:
		return []byte(`"next"`), nil
	}
	type plain Edge
	return json.Marshal(plain(v))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (v *Edge) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case `"succeed"`:
		*v = Edge{Succeed: true}
		return nil
	case `"fail"`:
		*v = Edge{Fail: true}
		return nil
	case `"next"`:
		*v = Edge{Next: true}
		return nil
	}
	type plain Edge
	return json.Unmarshal(text, (*plain)(v))
}

// One write. If it fails, the rest of its group is dropped; without a group, all later effects are.
type Effect struct {
	Op      EffectOp  `json:"op"`
	Group   string    `json:"group,omitzero"`
	Message string    `json:"message,omitzero"`
	Object  any       `json:"object,omitzero"`
	Patch   any       `json:"patch,omitzero"`
	Reason  string    `json:"reason,omitzero"`
	Status  any       `json:"status,omitzero"`
	Target  ObjectRef `json:"target,omitzero"`
	Type    EventType `json:"type,omitzero"`
}

// MarshalJSON writes the texts that the choice requires, even empty ones.
func (v Effect) MarshalJSON() ([]byte, error) {
	type plain Effect
	if v.Op == EffectOpEvent {
		return json.Marshal(struct {
			plain
			Reason  string `json:"reason"`
			Message string `json:"message"`
		}{plain(v), v.Reason, v.Message})
	}
	return json.Marshal(plain(v))
}

// +kubebuilder:validation:Enum=set-status;create;patch;patch-status;delete;evict;event
type EffectOp string

const (
	// Replaces the status of the job being handled. It takes Status.
	EffectOpSetStatus EffectOp = "set-status"
	// It takes Object.
	EffectOpCreate EffectOp = "create"
	// It takes Target, Patch.
	EffectOpPatch EffectOp = "patch"
	// `patch` is the change to the target's `status`. It takes Target, Patch.
	EffectOpPatchStatus EffectOp = "patch-status"
	// Dependents are collected in the background. It takes Target.
	EffectOpDelete EffectOp = "delete"
	// Deletes a pod unless a disruption budget forbids it. It takes Target.
	EffectOpEvict EffectOp = "evict"
	// An Event on the job being handled. It takes Type, Reason, Message.
	EffectOpEvent EffectOp = "event"
)

// Ends a standing job's run before its time. The run starts no further node.
type EndRun struct {
	// A run with another goal is left alone.
	Goal   string `json:"goal"`
	Reason string `json:"reason"`
	// Also stops the changes that have begun, as `phasegate job cancel` does.
	Interrupt bool `json:"interrupt,omitzero"`
}

// How a rollout ended. Every ending but the first is a failure.
// +kubebuilder:validation:Enum=Succeeded;ToleranceExceeded;CanaryFailed;Cancelled;NoNodes;Invalid;Other
type Ending string

const (
	EndingSucceeded         Ending = "Succeeded"
	EndingToleranceExceeded Ending = "ToleranceExceeded"
	EndingCanaryFailed      Ending = "CanaryFailed"
	EndingCancelled         Ending = "Cancelled"
	// The plan matched no node.
	EndingNoNodes Ending = "NoNodes"
	// The plan or the policy was refused, so no rollout was made.
	EndingInvalid Ending = "Invalid"
	// An ending that a later host has added.
	EndingOther Ending = "Other"
)

// +kubebuilder:validation:Enum=Normal;Warning
type EventType string

const (
	EventTypeNormal  EventType = "Normal"
	EventTypeWarning EventType = "Warning"
)

// How a command ended, also when the step failed.
type Exited struct {
	// Absent if it did not start, or a signal ended it.
	ExitCode *int `json:"exitCode,omitzero"`
	// Why the node has no need of the task.
	Skip string `json:"skip,omitzero"`
}

// Takes the managed service's binary from an OCI image and keeps it for this job's [Upgrade].
type Fetch struct {
	Image string `json:"image"`
	// The digest that the image must have, by architecture (`amd64`, `arm64`). If any is given,
	// a node of another architecture fails.
	Digests map[string]string `json:"digests,omitzero"`
	// A job's UID. If that job's backup holds `version`, and no digest is asked for, the binary comes from there.
	Undoes  string `json:"undoes,omitzero"`
	Version string `json:"version,omitzero"`
}

// Without any grant, a plugin may set the status of the job it is handling, patch or delete that
// job, and record Events on it.
type Grants struct {
	// Agent actions by name, and `drain` for steps or policy that cordon or drain a node.
	Actions []string `json:"actions,omitzero"`
	// Keys of the labels that its steps may set on their node. A trailing `*` matches any rest.
	NodeLabels []string `json:"nodeLabels,omitzero"`
	// Images that its pods may run. A trailing `*` matches any rest.
	PodImages []string `json:"podImages,omitzero"`
	// Service accounts, as `namespace/name`, as which its pod steps may run in their job's namespace. A trailing `*`
	// matches any rest.
	PodServiceAccounts []string `json:"podServiceAccounts,omitzero"`
	// Whether its pods may reach into their node: privileged containers, host namespaces, host paths.
	PrivilegedPods bool            `json:"privilegedPods,omitzero"`
	Resources      []ResourceGrant `json:"resources,omitzero"`
	// Secrets that the plugin may read or name in a step, as `namespace/name`. A trailing `*` matches any rest.
	Secrets []string `json:"secrets,omitzero"`
	// Custom resources that its object steps may create. `serveAs` does not translate these.
	StepObjects []StepObjectGrant `json:"stepObjects,omitzero"`
}

// Where a job's spec lists its parts and their order, for the graph in `phasegate ui`.
type Graph struct {
	// A list.
	Field string `json:"field"`
	// Within an item, the name that is shown.
	NameField string `json:"nameField"`
	// Within an item, the names of those that it follows. Without this, each follows the one before it.
	AfterField string `json:"afterField,omitzero"`
	// Within an item, its name among the status's parts, if that is another.
	PartField string `json:"partField,omitzero"`
}

// After a disruptive task, its node must be Ready and stay so before the slot is freed.
type HealthGate struct {
	StableFor Duration `json:"stableFor,omitzero"`
	// The node fails if it has not passed by then.
	Timeout Duration `json:"timeout,omitzero"`
}

// Steps that the host runs. The task's timeout does not run during them.
type HostAction struct {
	Action    HostActionName    `json:"action"`
	Labels    map[string]string `json:"labels,omitzero"`
	StableFor Duration          `json:"stableFor,omitzero"`
	Timeout   Duration          `json:"timeout,omitzero"`
	// A label selector. A node that matches it is left as it is.
	Unless string `json:"unless,omitzero"`
}

// +kubebuilder:validation:Enum=cordon;drain;approval;wait-ready;uncordon;label
type HostActionName string

const (
	HostActionNameCordon HostActionName = "cordon"
	// It takes Timeout.
	HostActionNameDrain HostActionName = "drain"
	// Waits for `phasegate job approve`.
	HostActionNameApproval HostActionName = "approval"
	// It takes StableFor, Timeout.
	HostActionNameWaitReady HostActionName = "wait-ready"
	HostActionNameUncordon  HostActionName = "uncordon"
	// Sets labels on the node. It takes Labels, Unless.
	HostActionNameLabel HostActionName = "label"
)

// A job kind and its state diagram. Fields of a job are named by JSON pointer.
type JobKind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// The phases that may follow each phase. A new job's phase is `""`. A phase that leads nowhere is final.
	// +required
	Transitions map[string][]string `json:"transitions,omitzero"`
	Children    *Children           `json:"children,omitzero"`
	// Keys of the status that only this plugin writes. If another controller has written one, the job is held.
	ExclusiveStatus []string `json:"exclusiveStatus,omitzero"`
	// Phases that tools show as a failure.
	Failed []string `json:"failed,omitzero"`
	// Held on each job until `finalize` is done. A node job without one gets the host's.
	Finalizer string `json:"finalizer,omitzero"`
	// Kinds of the job's own group that the plugin creates for another controller. `serveAs` does not move them.
	ForeignKinds []Kind `json:"foreignKinds,omitzero"`
	Graph        *Graph `json:"graph,omitzero"`
	// The plugin also gets, as refusals, effects that were not granted, met a server error or got no answer.
	HearsEveryFailure bool        `json:"hearsEveryFailure,omitzero"`
	NodeFields        *NodeFields `json:"nodeFields,omitzero"`
	Parts             *Parts      `json:"parts,omitzero"`
	PhaseField        string      `json:"phaseField,omitzero"`
	// How `phasegate job revert` changes a copy of a finished job. Without any, the kind cannot be reverted.
	Revert []RevertField `json:"revert,omitzero"`
	// Fields that must reach no guard, task, log or record.
	SensitiveFields []string `json:"sensitiveFields,omitzero"`
	// The job never ends, and runs again whenever there is work. None of its phases is final.
	Standing bool `json:"standing,omitzero"`
	// Phases that tools show as a success.
	Succeeded []string `json:"succeeded,omitzero"`
}

// One run of a standing job.
type JobRun struct {
	// What the run is for, in the plugin's own words. It comes back in the progress, and in the frozen job's
	// annotation `phasegate.dev/run`.
	Goal string `json:"goal"`
	// An earlier run has begun this work, so any node may be the canary if `canary.selector` matches none.
	Continues bool `json:"continues,omitzero"`
}

// A resource type, as `apiVersion` and `kind` name it in a manifest.
type Kind struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// Kubernetes' label selector. An empty one matches everything.
type LabelSelector struct {
	MatchExpressions []Requirement     `json:"matchExpressions,omitzero"`
	MatchLabels      map[string]string `json:"matchLabels,omitzero"`
}

// Who a plugin is and what it needs.
type Manifest struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description,omitzero"`
	Grants      Grants `json:"grants,omitzero"`
	// The kind that this plugin owns. A guard has none.
	Job *JobKind `json:"job,omitzero"`
	// The guard says whether things are well, so a wave's soak counts only while it has no objection.
	JudgesHealth bool `json:"judgesHealth,omitzero"`
	// Verbs that it asks for on whichever kinds its operator grants, for a plugin whose settings say what it works on.
	OnGrantedKinds []Verb `json:"onGrantedKinds,omitzero"`
}

// What a person must give before a wait can end. `phasegate status` then lists the job, and an alert counts it.
// +kubebuilder:validation:Enum=approval;repair
type Needs string

const (
	NeedsApproval Needs = "approval"
	// Something is wrong with the job or with what it relies on.
	NeedsRepair Needs = "repair"
)

// Asks whether the node needs a reboot, by the file or command in the agent's configuration. If it does not, the output
// has `skip`.
type NeedsReboot struct {
}

// Where a node job's spec chooses its nodes, for `phasegate job retry` and `revert`.
type NodeFields struct {
	Names    string `json:"names"`
	Selector string `json:"selector,omitzero"`
}

type NodeProgress struct {
	AwaitingApproval bool `json:"awaitingApproval,omitzero"`
	// Set when the host, not the plugin or a step, decided the state.
	Cause Cause  `json:"cause,omitzero"`
	Name  string `json:"name,omitzero"`
	// Why it failed, was left out, or waits.
	Reason string `json:"reason,omitzero"`
	// Set once the host knows how the node stands after a disruptive task that did not succeed.
	Recovery Recovery `json:"recovery,omitzero"`
	// Finished steps of all stages, in order.
	Results []StepResult `json:"results,omitzero"`
	// The stage of its latest task.
	Stage string    `json:"stage,omitzero"`
	State NodeState `json:"state,omitzero"`
	// The step in progress.
	Step string `json:"step,omitzero"`
}

// Set one field.
type NodeSelection struct {
	// In this order; a repeated name counts once.
	Names []string `json:"names,omitzero"`
	// In name order.
	Selector *LabelSelector `json:"selector,omitzero"`
}

// +kubebuilder:validation:Enum=Running;Succeeded;Failed;Skipped;Pending;Unknown;Rejected;Cancelled
type NodeState string

const (
	NodeStateRunning   NodeState = "Running"
	NodeStateSucceeded NodeState = "Succeeded"
	NodeStateFailed    NodeState = "Failed"
	NodeStateSkipped   NodeState = "Skipped"
	// Waiting for its first task, or for its next stage.
	NodeStatePending NodeState = "Pending"
	// It timed out, or a step was interrupted and could not be repeated.
	NodeStateUnknown NodeState = "Unknown"
	// It did not qualify. This counts in the conclusion but does not stop dispatch.
	NodeStateRejected NodeState = "Rejected"
	// The rollout stopped before this node was done.
	NodeStateCancelled NodeState = "Cancelled"
)

// One object as it was read. Writes apply only to this UID and, if given, this version.
type ObjectRef struct {
	APIVersion      string `json:"apiVersion"`
	Kind            string `json:"kind"`
	Name            string `json:"name"`
	Namespace       string `json:"namespace,omitzero"`
	ResourceVersion string `json:"resourceVersion,omitzero"`
	UID             string `json:"uid,omitzero"`
}

// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
type Operator string

const (
	OperatorIn           Operator = "In"
	OperatorNotIn        Operator = "NotIn"
	OperatorExists       Operator = "Exists"
	OperatorDoesNotExist Operator = "DoesNotExist"
)

// One value of an earlier step's output, and where it goes, as text. It needs either `at` or `env`.
type OutputRef struct {
	// The name of an earlier step of the same task.
	Step string `json:"step"`
	// A JSON pointer into that step's output, such as `/path`.
	Field string `json:"field"`
	// A JSON pointer into an agent step's `input`, or into the `spec` of an object step's `object`, such as `/spec/path`.
	At string `json:"at,omitzero"`
	// Stands in for a value that is missing. Without it, the step then fails before it runs.
	Default *string `json:"default,omitzero"`
	// An environment variable for each container of a pod step.
	Env string `json:"env,omitzero"`
}

// Where a job's status lists its tasks or targets, for `phasegate job status`.
type Parts struct {
	// What one part is called, such as `task`.
	Noun string `json:"noun"`
	// A map from name to part, or a list of parts.
	Field string `json:"field"`
	// Within a part of a list, its name.
	NameField string `json:"nameField,omitzero"`
	// Within a part, its phase. Empty if the part is the phase itself.
	PhaseField string `json:"phaseField,omitzero"`
	// Within a part, the text that explains its phase.
	ReasonField string `json:"reasonField,omitzero"`
}

// Which nodes a job works on, in which stages, and how fast.
type Plan struct {
	Nodes NodeSelection `json:"nodes"`
	// A stage starts when the one before it is complete on every node.
	// +required
	Stages []Stage `json:"stages,omitzero"`
	// The kind's defaults. The operator's defaults override them.
	Defaults Policy `json:"defaults,omitzero"`
	// What the job's own spec asks for. It overrides the operator's defaults.
	Policy Policy `json:"policy,omitzero"`
	// Every plan of a standing job has one, and no other plan may.
	Run *JobRun `json:"run,omitzero"`
}

// What a step's pod has besides the host's own labels and annotations.
type PodMetadata struct {
	Annotations map[string]string `json:"annotations,omitzero"`
	Labels      map[string]string `json:"labels,omitzero"`
}

// How a rollout proceeds. Every key is optional, so that policies can be layered.
type Policy struct {
	// Who may approve. With this, the job's author never may, and nobody approves ahead.
	Approvers *Approvers `json:"approvers,omitzero"`
	// What no job of the kind may exceed. Only the operator's `rollout` may have it.
	Bounds *Bounds `json:"bounds,omitzero"`
	Canary *Canary `json:"canary,omitzero"`
	// Tasks in flight at once: a count, or a percentage of the job's nodes. Default 1.
	Concurrency Amount `json:"concurrency,omitzero"`
	Drain       *Drain `json:"drain,omitzero"`
	// The share of nodes that may fail, as `0.1` or `10%`. Default 0.
	FailureTolerance Ratio       `json:"failureTolerance,omitzero"`
	HealthGate       *HealthGate `json:"healthGate,omitzero"`
	// A label key. Nodes run in the order of its values; nodes without it run last.
	OrderBy string `json:"orderBy,omitzero"`
	// How long the job may go without progress before it counts as stalled. Default 1h.
	StallAfter Duration `json:"stallAfter,omitzero"`
	// What to do with a node that a younger job of the same kind has changed. Default `fail`.
	Superseded Superseded `json:"superseded,omitzero"`
	// Time for one task, from dispatch. Approval, drain and the health gate do not count. Default 5m.
	Timeout Duration `json:"timeout,omitzero"`
	// Limits on the disruptive tasks of all jobs together.
	Topology []TopologyLimit `json:"topology,omitzero"`
	// How long a job that has ended is kept. Default: until it is deleted.
	TtlAfterFinished Duration `json:"ttlAfterFinished,omitzero"`
	// What to do with a node that is not Ready. Default `fail`.
	Unavailable Unavailable `json:"unavailable,omitzero"`
	// How long after the rollout's start `unavailable: wait` gives up on a node. Default 24h.
	UnavailableDeadline Duration `json:"unavailableDeadline,omitzero"`
	// Groups of nodes that run one after another, behind the canaries. The nodes left over are the last wave.
	Waves []Wave `json:"waves,omitzero"`
	// Tasks start only inside one of these. None means always.
	Windows []Window `json:"windows,omitzero"`
}

// The state of a job's rollout. It appears once every node has been validated.
type Progress struct {
	// Set once, when the rollout is over.
	Conclusion *Conclusion `json:"conclusion,omitzero"`
	// For a standing job: the goal of the run that this is about.
	Goal string `json:"goal,omitzero"`
	// In the plan's order. A large job sheds detail, successes first, and then whole entries.
	Nodes []NodeProgress `json:"nodes,omitzero"`
	// The stage now running, or the last one that ran.
	Stage string `json:"stage,omitzero"`
	// Whether any task has been sent.
	Started bool `json:"started,omitzero"`
	// Exact, however much detail was shed.
	Totals Totals `json:"totals,omitzero"`
}

// Pulls images through CRI, with the step's Secrets matched by registry. Outputs [Pulled].
type Pull struct {
	// +required
	Images []string `json:"images,omitzero"`
	// Further passes over the images that failed.
	Retries int `json:"retries,omitzero"`
}

type Pulled struct {
	// In the order of the input.
	Images []PulledImage `json:"images,omitzero"`
}

type PulledImage struct {
	Image   string `json:"image,omitzero"`
	Present bool   `json:"present,omitzero"`
	Reason  string `json:"reason,omitzero"`
}

// A share from 0 to 1, such as 0.1 or 10%.
// +kubebuilder:validation:Schemaless
// +kubebuilder:pruning:PreserveUnknownFields
type Ratio string

// UnmarshalJSON takes a string or a number.
func (v *Ratio) UnmarshalJSON(text []byte) error { return unmarshalScalar(text, (*string)(v)) }

// What the object of an object step says of the work.
type Reading struct {
	State WorkState `json:"state"`
	// The host acts on the reading only when it has stood through two of the node's heartbeats this far apart.
	// That lets a reading rest on a report that has not come, which a silent node could not have sent. At most 1h.
	AliveFor Duration `json:"aliveFor,omitzero"`
	// What the work waits for, or why it failed.
	Message string `json:"message,omitzero"`
	// The step's output, if the work has ended.
	Output any `json:"output,omitzero"`
}

// Reboots the node, and succeeds when it is back with a new boot ID.
type Reboot struct {
}

// How a node stands after a disruptive task has changed it and not succeeded.
// +kubebuilder:validation:Enum=RolledBack;Ready;Broken;Released;Other
type Recovery string

const (
	// The cleanup steps succeeded, and the node is Ready and has sent a heartbeat since.
	RecoveryRolledBack Recovery = "RolledBack"
	// No cleanup step ran, and the node is Ready and has sent a heartbeat since.
	RecoveryReady Recovery = "Ready"
	// A cleanup step failed, or the node did not come back. The host has marked the Node as broken.
	RecoveryBroken Recovery = "Broken"
	// Nobody looked: an operator skipped the node, or it was deleted.
	RecoveryReleased Recovery = "Released"
	// A state that a later host has added.
	RecoveryOther Recovery = "Other"
)

// An effect of the previous decision that the API server refused: AlreadyExists, 403, 404, 422, or
// an eviction's 429. A plugin that still wants the effect returns it again; the host paces the retries.
type Refusal struct {
	Verb   Verb      `json:"verb"`
	Target ObjectRef `json:"target"`
	// The HTTP status code.
	Code int `json:"code"`
	// The API server's reason, such as `AlreadyExists`.
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type Requirement struct {
	Key      string   `json:"key"`
	Operator Operator `json:"operator"`
	Values   []string `json:"values,omitzero"`
}

// Verbs on one kind.
type ResourceGrant struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// +required
	Verbs []Verb `json:"verbs,omitzero"`
	// Objects that do not match are invisible to reads and cannot be written.
	LabelSelector string `json:"labelSelector,omitzero"`
	// Empty means every namespace.
	Namespaces []string `json:"namespaces,omitzero"`
	// In a manifest: the plugin loads without this grant, and only a call that uses it fails.
	Optional bool `json:"optional,omitzero"`
}

// A field in which a revert differs from the job that it takes back. With only `field`, the revert leaves it out.
type RevertField struct {
	// A key under `/spec`, or an annotation. With `value`, a last key of `*` stands for every key that the map has.
	Field string `json:"field"`
	// The job's own text, up to the first occurrence of this.
	CutAt string `json:"cutAt,omitzero"`
	// Why a node whose step gave no such value is left out. Without this, the node's revert leaves the field out.
	IfMissing string `json:"ifMissing,omitzero"`
	// A JSON pointer into that output.
	Output string `json:"output,omitzero"`
	// The step whose output has each node's own value.
	Step string `json:"step,omitzero"`
	// The same for every node.
	Value any `json:"value,omitzero"`
}

// Restores this job's backup, restarts, and checks health. Outputs [Versions].
type Rollback struct {
}

// Who runs a step, and what they run.
// Set one field.
type Run struct {
	// A built-in action of the node's agent, or an executable in its actions folder.
	Agent *RunAgent `json:"agent,omitzero"`
	// A pod on the node, by default in the host's namespace and run once. It succeeds if all its containers do.
	// A termination message that is JSON becomes the step's output; any other becomes its message.
	Pod *RunPod `json:"pod,omitzero"`
	// An object that asks another controller to do the work. The host names it, creates it once and deletes it
	// afterwards, and the plugin's `read-step` says how the work went. `serveAs` does not translate it.
	Object *RunObject  `json:"object,omitzero"`
	Host   *HostAction `json:"host,omitzero"`
}

type RunAgent struct {
	Action string `json:"action"`
	Input  any    `json:"input,omitzero"`
	// Secrets that the agent reads for this step. Their values never enter the task.
	Secrets []SecretRef `json:"secrets,omitzero"`
}

type RunObject struct {
	// Without a name or a status.
	Object any `json:"object"`
	// Secrets that the object names, so that the grants bound them too.
	Secrets []SecretRef `json:"secrets,omitzero"`
	// Written once, unless the object has a status by then. The work must not start without it.
	Status any `json:"status,omitzero"`
}

type RunPod struct {
	Spec any `json:"spec"`
}

type SecretRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

type Stage struct {
	// A DNS label of at most 30 characters, because tasks are named from it.
	Name string `json:"name"`
	// A disruptive task has its node to itself, counts toward topology limits, and is drained for.
	Disruptive bool `json:"disruptive,omitzero"`
	// A disruptive task takes its node and its place in the zones only after its preparation steps, so that those can
	// wait for another job.
	LocksLate bool `json:"locksLate,omitzero"`
}

// One step of a task. Edges only lead forward, so no step runs twice.
type Step struct {
	// Unique within the task.
	Name string `json:"name"`
	Run  Run    `json:"run"`
	// The step follows a success, and comes after the policy's health gate and uncordon. Such steps are the last of
	// their list.
	Afterwards bool `json:"afterwards,omitzero"`
	// The step undoes earlier work, so it runs even after the task is cancelled or has timed out, and after a step
	// whose outcome is unknown.
	Cleanup bool `json:"cleanup,omitzero"`
	// For a pod step: the pod runs in the job's namespace, as the service account that its spec names.
	InJobNamespace *PodMetadata `json:"inJobNamespace,omitzero"`
	// If this preparation step succeeds with a text under `skip` in its output, the node is Skipped for that reason.
	MaySkip bool `json:"maySkip,omitzero"`
	// Default `fail`.
	OnFailure *Edge `json:"onFailure,omitzero"`
	// Default `next`.
	OnSuccess *Edge `json:"onSuccess,omitzero"`
	// The step disturbs nothing, so it runs before the drain and before the task is checked again. The host knows that
	// of approvals and of the agent's `check`, `fetch`, `confirm` and `phasegate/needs-reboot`.
	Preparation bool `json:"preparation,omitzero"`
	// For a pod step that can safely run again: how many more pods it gets, within the task's timeout, if one fails or
	// is lost.
	Retries int `json:"retries,omitzero"`
	// Values that the step takes from the outputs of earlier steps.
	Uses []OutputRef `json:"uses,omitzero"`
}

type StepObjectGrant struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Empty means every namespace.
	Namespaces []string `json:"namespaces,omitzero"`
}

// +kubebuilder:validation:Enum=Succeeded;Failed;Unknown
type StepOutcome string

const (
	StepOutcomeSucceeded StepOutcome = "Succeeded"
	StepOutcomeFailed    StepOutcome = "Failed"
	// It was interrupted, cannot be repeated, and nothing shows whether it took effect.
	StepOutcomeUnknown StepOutcome = "Unknown"
)

// How one step ended.
type StepResult struct {
	Name    string      `json:"name"`
	Outcome StepOutcome `json:"outcome"`
	// By the runner's clock. No deadline depends on it.
	FinishedAt time.Time `json:"finishedAt"`
	// Why it failed, or the tail of what it printed.
	Message string `json:"message,omitzero"`
	// The action's own result, such as the versions before and after.
	Output any `json:"output,omitzero"`
}

// +kubebuilder:validation:Enum=fail;skip;run
type Superseded string

const (
	// The node counts as failed.
	SupersededFail Superseded = "fail"
	// The node is left out.
	SupersededSkip Superseded = "skip"
	// The task is sent anyway, for jobs that do not undo each other.
	SupersededRun Superseded = "run"
)

// How many nodes that share a value of a label may be disrupted at once.
type TopologyLimit struct {
	// A node label, such as `topology.kubernetes.io/zone`.
	Key string `json:"key"`
	// A count, or a percentage of the nodes with that value.
	MaxDisrupted Amount `json:"maxDisrupted"`
}

// How many nodes are in each state.
type Totals struct {
	Cancelled int `json:"cancelled,omitzero"`
	Failed    int `json:"failed,omitzero"`
	Nodes     int `json:"nodes,omitzero"`
	Pending   int `json:"pending,omitzero"`
	Rejected  int `json:"rejected,omitzero"`
	Running   int `json:"running,omitzero"`
	Skipped   int `json:"skipped,omitzero"`
	Succeeded int `json:"succeeded,omitzero"`
	Unknown   int `json:"unknown,omitzero"`
}

// +kubebuilder:validation:Enum=fail;skip;wait;try
type Unavailable string

const (
	// The node counts as failed.
	UnavailableFail Unavailable = "fail"
	// The node is left out.
	UnavailableSkip Unavailable = "skip"
	// The node keeps its place, without a slot, until it is Ready or the deadline passes.
	UnavailableWait Unavailable = "wait"
	// The task is sent anyway.
	UnavailableTry Unavailable = "try"
)

// Merges values into the service's YAML config, restarts, and checks health. A success outputs its job's UID as `job`.
type UpdateConfig struct {
	// Paths such as `a.b[0].c`, with `\.` for a dot in a key. `true`, `false`, `null` and numbers are typed,
	// and `{a,b}` is a list.
	// +required
	Fields map[string]string `json:"fields,omitzero"`
	// A job's UID. The config becomes what it was before that job's update, whose paths `fields` must all name. Their
	// values are not used.
	Undoes string `json:"undoes,omitzero"`
}

// Swaps in the fetched binary, restarts, and checks version and health. Outputs [Versions], and after a success its
// job's UID as `job`.
type Upgrade struct {
	Version string `json:"version"`
	// Goes to a lower version even if the agent's profile refuses that. An agent of 0.1.0 refuses a step that sets it.
	AllowDowngrade bool `json:"allowDowngrade,omitzero"`
	// Fails, and changes nothing, if the service runs another version than this.
	Replaces string `json:"replaces,omitzero"`
}

// +kubebuilder:validation:Enum=get;list;create;patch;patch-status;delete;evict
type Verb string

const (
	VerbGet         Verb = "get"
	VerbList        Verb = "list"
	VerbCreate      Verb = "create"
	VerbPatch       Verb = "patch"
	VerbPatchStatus Verb = "patch-status"
	VerbDelete      Verb = "delete"
	VerbEvict       Verb = "evict"
)

// What the service itself reported, also when the step failed. Empty means unknown.
type Versions struct {
	Current string `json:"current,omitzero"`
	// The version that this step replaced, if it replaced one.
	Previous string `json:"previous,omitzero"`
}

// One thing that a job waits for.
type Wait struct {
	Reason string `json:"reason"`
	// Set if the wait will not end by itself. Hosts of 0.1.0 refuse the key.
	Needs Needs `json:"needs,omitzero"`
	// What waits: a task, a target or a party. Empty for the job as a whole.
	Subject string `json:"subject,omitzero"`
}

// A group of nodes that starts when the wave before it has ended.
type Wave struct {
	// Whether the next wave also waits for `phasegate job approve`.
	Approval bool `json:"approval,omitzero"`
	// In place of the job's: a count, or a percentage of the wave's nodes.
	Concurrency Amount `json:"concurrency,omitzero"`
	// The share of the wave's nodes that may fail, in place of the job's.
	FailureTolerance Ratio `json:"failureTolerance,omitzero"`
	// A count, or a percentage of the job's nodes. Default: all that `selector` matches, or all that are left.
	Nodes Amount `json:"nodes,omitzero"`
	// A label selector that its nodes must match.
	Selector string `json:"selector,omitzero"`
	// How long the next wave waits after this one has ended.
	Soak Duration `json:"soak,omitzero"`
}

// A weekly span of local time. One that ends before it starts runs into the next day.
type Window struct {
	// `HH:MM`.
	Start string `json:"start"`
	// `HH:MM`; `24:00` is the end of the day.
	End string `json:"end"`
	// The days on which it starts. None means every day.
	Days []Day `json:"days,omitzero"`
	// An IANA name, such as `Europe/Berlin`. Default UTC.
	TimeZone string `json:"timeZone,omitzero"`
	// A node label that names each node's own time zone, as in `Europe.Berlin`. A node without it has `timeZone`.
	TimeZoneLabel string `json:"timeZoneLabel,omitzero"`
}

// +kubebuilder:validation:Enum=Succeeded;Failed;Running;NotStarted;RolledBack;Unknown
type WorkState string

const (
	WorkStateSucceeded WorkState = "Succeeded"
	WorkStateFailed    WorkState = "Failed"
	// The work goes on, or may yet start. The task keeps its node, even after its timeout.
	WorkStateRunning WorkState = "Running"
	// Nothing has reached the node. The host deletes the object, and makes another under a new name unless the task
	// is stopping. A task that is stopping waits out `aliveFor` without heartbeats.
	WorkStateNotStarted WorkState = "NotStarted"
	// The work failed, and its change has been undone.
	WorkStateRolledBack WorkState = "RolledBack"
	// Nothing shows whether the work took effect, and nothing more will happen.
	WorkStateUnknown WorkState = "Unknown"
)
