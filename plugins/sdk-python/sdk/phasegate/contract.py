# Generated from schemas/contract.schema.json by plugins/sdk-python/generate.sh. DO NOT EDIT.
"""The JSON documents that cross the plugin boundary."""

from __future__ import annotations

import dataclasses
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from .codec import OMIT_DEFAULT, Fallback
from .times import parse_duration

Amount: TypeAlias = str | float
"""A count, or a percentage such as 10%."""


@dataclass
class Approvers:
    """By the names that the API server gives them. With neither list, anyone who has the right to approve."""

    _: KW_ONLY
    groups: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    users: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)


@dataclass
class Backup:
    """Copies the service's binary, config and data files for this job's `Rollback`. Outputs `Versions`."""


@dataclass
class Bounds:
    """What neither a job's own policy nor `phasegate job set` may exceed."""

    _: KW_ONLY
    concurrency: Amount | None = None
    """The most tasks in flight: a count, or a percentage of the job's nodes."""
    failure_tolerance: Ratio | None = None
    """The largest tolerance, of the job and of each wave."""
    require_waves: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """Every job begins with the `canary` and `waves` of this same policy. A job's own waves follow them."""


@dataclass
class Canary:
    """A few nodes go first. If one of them fails, the rollout stops."""

    _: KW_ONLY
    approval: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """Whether the rest also wait for `phasegate job approve`."""
    nodes: Amount | None = None
    """How many go first. Default: all that `selector` matches, or 1 without it."""
    selector: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A label selector that canaries must match."""
    soak: timedelta | None = None
    """How long the rest wait after the last canary has succeeded."""


Cause: TypeAlias = Annotated[
    Literal["NotReady", "TimedOut", "Missing", "Operator", "Superseded", "Other"], Fallback("Other")
]
"""`Missing`: No such node exists, or another has taken its name. `Operator`: An operator skipped it.
`Superseded`: A younger job of the kind has changed it. `Other`: A cause that a later host has added."""


@dataclass
class Check:
    """Fails at the first resource whose use is above the threshold."""

    _: KW_ONLY
    items: list[str] = dataclasses.field(default_factory=list)
    """Any of `cpu`, `mem` and `disk`."""
    max_usage_percent: float | None = None
    """Overrides the agent's own thresholds."""
    undoes: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A job's UID. The output has `skip` unless the config is as that job's `UpdateConfig` left it."""
    version: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """The output has `skip` unless the service runs this version."""


@dataclass
class Children:
    """Where a job that runs other jobs has them. The host hides their sensitive fields, and `phasegate job`
    reaches through."""

    templates: str
    """Whole jobs without their names. One `*` stands for every item of a list."""
    current: str
    """The `apiVersion`, `kind`, `namespace`, `name` and `uid` of the job that runs now."""
    _: KW_ONLY
    ready_only: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A boolean. Where it is true, the jobs get only their Ready nodes, and the others are kept for later."""


@dataclass
class Command:
    """Runs one of the `commands` in the agent's configuration. Outputs `Exited`, and its message is the end of
    what it printed."""

    name: str
    _: KW_ONLY
    args: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Each is one argument, whatever it holds."""
    repeatable: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """It may run again if a crash has interrupted it."""
    skip_exit_codes: list[int] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """With these exit codes the step succeeds, and its output has `skip`."""


@dataclass
class Conclusion:
    ending: Ending
    _: KW_ONLY
    reason: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)


@dataclass
class Confirm:
    """Waits for `phasegate job approve`, or for `phasegate agent confirm` on the node."""


Day: TypeAlias = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


@dataclass
class Decision:
    """What to do about a job now. An empty decision means that the job is settled."""

    _: KW_ONLY
    effects: list[Effect] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Checked as a whole, then run in order."""
    end_run: EndRun | None = None
    """For a standing node job. It is carried out before the effects."""
    served_elsewhere: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """For a standing node job: another controller may be serving it, so the host writes nothing into its
    metadata. The condition `ServedByPhasegate` stands in for its waits."""
    waits: list[Wait] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """What the job waits for, shown to users."""
    wake_at: datetime | None = None
    """When to call again even if nothing that was read has changed."""


@dataclass
class Drain:
    """Cordon and drain a node before a disruptive task, and uncordon it afterwards."""

    _: KW_ONLY
    delete_empty_dir_data: bool = True
    """`false` fails a node that has a pod with an `emptyDir` volume, before any pod is removed."""
    disable_eviction: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """Delete pods instead of evicting them, which ignores their disruption budgets."""
    enabled: bool = True
    """`false` turns off a drain that a lower layer asks for."""
    force: bool = True
    """`false` fails a node that has a pod without a controller, before any pod is removed."""
    grace_period: timedelta | None = None
    """The time that each pod gets to stop, in place of its own."""
    keep_failed_cordoned: bool = False
    """Leave our cordon on a node whose task failed."""
    pod_selector: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Only pods with these labels are drained."""
    skip_wait_for_delete_timeout: timedelta | None = None
    """A pod that should have been gone for this long is not waited for."""
    timeout: timedelta = dataclasses.field(default=parse_duration("10m"))
    """The node fails if pods remain after this long."""


@dataclass
class GotoEdge:
    """A later step, by name."""

    goto: str


Edge: TypeAlias = Literal["succeed", "fail", "next"] | GotoEdge
"""`next`: The following step; after the last one, the task succeeds."""


@dataclass
class SetStatusEffect:
    """Replaces the status of the job being handled."""

    op: Literal["set-status"] = dataclasses.field(default="set-status", init=False)
    status: Any
    _: KW_ONLY
    group: str | None = None


@dataclass
class CreateEffect:
    op: Literal["create"] = dataclasses.field(default="create", init=False)
    object: Any
    _: KW_ONLY
    group: str | None = None


@dataclass
class PatchEffect:
    op: Literal["patch"] = dataclasses.field(default="patch", init=False)
    target: ObjectRef
    patch: Any
    _: KW_ONLY
    group: str | None = None


@dataclass
class PatchStatusEffect:
    """`patch` is the change to the target's `status`."""

    op: Literal["patch-status"] = dataclasses.field(default="patch-status", init=False)
    target: ObjectRef
    patch: Any
    _: KW_ONLY
    group: str | None = None


@dataclass
class DeleteEffect:
    """Dependents are collected in the background."""

    op: Literal["delete"] = dataclasses.field(default="delete", init=False)
    target: ObjectRef
    _: KW_ONLY
    group: str | None = None


@dataclass
class EvictEffect:
    """Deletes a pod unless a disruption budget forbids it."""

    op: Literal["evict"] = dataclasses.field(default="evict", init=False)
    target: ObjectRef
    _: KW_ONLY
    group: str | None = None


@dataclass
class EventEffect:
    """An Event on the job being handled."""

    op: Literal["event"] = dataclasses.field(default="event", init=False)
    type: EventType
    reason: str
    message: str
    _: KW_ONLY
    group: str | None = None


Effect: TypeAlias = (
    SetStatusEffect | CreateEffect | PatchEffect | PatchStatusEffect | DeleteEffect | EvictEffect | EventEffect
)
"""One write. If it fails, the rest of its group is dropped; without a group, all later effects are."""


@dataclass
class EndRun:
    """Ends a standing job's run before its time. The run starts no further node."""

    goal: str
    """A run with another goal is left alone."""
    reason: str
    _: KW_ONLY
    interrupt: bool = False
    """Also stops the changes that have begun, as `phasegate job cancel` does."""


Ending: TypeAlias = Annotated[
    Literal["Succeeded", "ToleranceExceeded", "CanaryFailed", "Cancelled", "NoNodes", "Invalid", "Other"],
    Fallback("Other"),
]
"""How a rollout ended. Every ending but the first is a failure. `NoNodes`: The plan matched no node. `Invalid`:
The plan or the policy was refused, so no rollout was made. `Other`: An ending that a later host has added."""


EventType: TypeAlias = Literal["Normal", "Warning"]


@dataclass
class Exited:
    """How a command ended, also when the step failed."""

    _: KW_ONLY
    exit_code: int | None = None
    """Absent if it did not start, or a signal ended it."""
    skip: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Why the node has no need of the task."""


@dataclass
class Fetch:
    """Takes the managed service's binary from an OCI image and keeps it for this job's `Upgrade`."""

    image: str
    _: KW_ONLY
    digests: dict[str, str] = dataclasses.field(default_factory=dict, metadata=OMIT_DEFAULT)
    """The digest that the image must have, by architecture (`amd64`, `arm64`). If any is given, a node of
    another architecture fails."""
    undoes: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A job's UID. If that job's backup holds `version`, and no digest is asked for, the binary comes from
    there."""
    version: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)


@dataclass
class Grants:
    """Without any grant, a plugin may set the status of the job it is handling, patch or delete that job, and
    record Events on it."""

    _: KW_ONLY
    actions: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Agent actions by name, and `drain` for steps or policy that cordon or drain a node."""
    node_labels: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Keys of the labels that its steps may set on their node. A trailing `*` matches any rest."""
    pod_images: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Images that its pods may run. A trailing `*` matches any rest."""
    pod_service_accounts: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Service accounts, as `namespace/name`, as which its pod steps may run in their job's namespace. A
    trailing `*` matches any rest."""
    privileged_pods: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """Whether its pods may reach into their node: privileged containers, host namespaces, host paths."""
    resources: list[ResourceGrant] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    secrets: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Secrets that the plugin may read or name in a step, as `namespace/name`. A trailing `*` matches any
    rest."""
    step_objects: list[StepObjectGrant] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Custom resources that its object steps may create. `serveAs` does not translate these."""


@dataclass
class Graph:
    """Where a job's spec lists its parts and their order, for the graph in `phasegate ui`."""

    field: str
    """A list."""
    name_field: str
    """Within an item, the name that is shown."""
    _: KW_ONLY
    after_field: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Within an item, the names of those that it follows. Without this, each follows the one before it."""
    part_field: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Within an item, its name among the status's parts, if that is another."""


@dataclass
class HealthGate:
    """After a disruptive task, its node must be Ready and stay so before the slot is freed."""

    _: KW_ONLY
    stable_for: timedelta = dataclasses.field(default=parse_duration("30s"))
    timeout: timedelta = dataclasses.field(default=parse_duration("10m"))
    """The node fails if it has not passed by then."""


@dataclass
class CordonAction:
    action: Literal["cordon"] = dataclasses.field(default="cordon", init=False)


@dataclass
class DrainAction:
    action: Literal["drain"] = dataclasses.field(default="drain", init=False)
    timeout: timedelta


@dataclass
class ApprovalAction:
    """Waits for `phasegate job approve`."""

    action: Literal["approval"] = dataclasses.field(default="approval", init=False)


@dataclass
class WaitReadyAction:
    action: Literal["wait-ready"] = dataclasses.field(default="wait-ready", init=False)
    stable_for: timedelta
    timeout: timedelta


@dataclass
class UncordonAction:
    action: Literal["uncordon"] = dataclasses.field(default="uncordon", init=False)


@dataclass
class LabelAction:
    """Sets labels on the node."""

    action: Literal["label"] = dataclasses.field(default="label", init=False)
    labels: dict[str, str]
    _: KW_ONLY
    unless: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A label selector. A node that matches it is left as it is."""


HostAction: TypeAlias = CordonAction | DrainAction | ApprovalAction | WaitReadyAction | UncordonAction | LabelAction
"""Steps that the host runs. The task's timeout does not run during them."""


@dataclass
class JobKind:
    """A job kind and its state diagram. Fields of a job are named by JSON pointer."""

    api_version: str
    kind: str
    transitions: dict[str, list[str]]
    """The phases that may follow each phase. A new job's phase is `\"\"`. A phase that leads nowhere is
    final."""
    _: KW_ONLY
    children: Children | None = None
    exclusive_status: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Keys of the status that only this plugin writes. If another controller has written one, the job is
    held."""
    failed: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Phases that tools show as a failure."""
    finalizer: str | None = None
    """Held on each job until `finalize` is done. A node job without one gets the host's."""
    foreign_kinds: list[Kind] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Kinds of the job's own group that the plugin creates for another controller. `serveAs` does not move
    them."""
    graph: Graph | None = None
    hears_every_failure: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """The plugin also gets, as refusals, effects that were not granted, met a server error or got no answer."""
    node_fields: NodeFields | None = None
    parts: Parts | None = None
    phase_field: str = "/status/phase"
    revert: list[RevertField] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """How `phasegate job revert` changes a copy of a finished job. Without any, the kind cannot be reverted."""
    sensitive_fields: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Fields that must reach no guard, task, log or record."""
    standing: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """The job never ends, and runs again whenever there is work. None of its phases is final."""
    succeeded: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Phases that tools show as a success."""


@dataclass
class JobRun:
    """One run of a standing job."""

    goal: str
    """What the run is for, in the plugin's own words. It comes back in the progress, and in the frozen job's
    annotation `phasegate.dev/run`."""
    _: KW_ONLY
    continues: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """An earlier run has begun this work, so any node may be the canary if `canary.selector` matches none."""


@dataclass
class Kind:
    """A resource type, as `apiVersion` and `kind` name it in a manifest."""

    api_version: str
    kind: str


@dataclass
class LabelSelector:
    """Kubernetes' label selector. An empty one matches everything."""

    _: KW_ONLY
    match_expressions: list[Requirement] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    match_labels: dict[str, str] = dataclasses.field(default_factory=dict, metadata=OMIT_DEFAULT)


@dataclass
class Manifest:
    """Who a plugin is and what it needs."""

    name: str
    version: str
    _: KW_ONLY
    description: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    grants: Grants = dataclasses.field(default_factory=lambda: Grants())
    job: JobKind | None = None
    """The kind that this plugin owns. A guard has none."""
    judges_health: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """The guard says whether things are well, so a wave's soak counts only while it has no objection."""
    on_granted_kinds: list[Verb] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Verbs that it asks for on whichever kinds its operator grants, for a plugin whose settings say what it
    works on."""


Needs: TypeAlias = Literal["approval", "repair"]
"""What a person must give before a wait can end. `phasegate status` then lists the job, and an alert counts it.
`repair`: Something is wrong with the job or with what it relies on."""


@dataclass
class NeedsReboot:
    """Asks whether the node needs a reboot, by the file or command in the agent's configuration. If it does
    not, the output has `skip`."""


@dataclass
class NodeFields:
    """Where a node job's spec chooses its nodes, for `phasegate job retry` and `revert`."""

    names: str
    _: KW_ONLY
    selector: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)


@dataclass
class NodeProgress:
    _: KW_ONLY
    awaiting_approval: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    cause: Cause | None = None
    """Set when the host, not the plugin or a step, decided the state."""
    name: str = ""
    reason: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Why it failed, was left out, or waits."""
    recovery: Recovery | None = None
    """Set once the host knows how the node stands after a disruptive task that did not succeed."""
    results: list[StepResult] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Finished steps of all stages, in order."""
    stage: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """The stage of its latest task."""
    state: NodeState = "Pending"
    step: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """The step in progress."""


@dataclass
class NamesSelection:
    """In this order; a repeated name counts once."""

    names: list[str]


@dataclass
class SelectorSelection:
    """In name order."""

    selector: LabelSelector


NodeSelection: TypeAlias = NamesSelection | SelectorSelection


NodeState: TypeAlias = Literal[
    "Running", "Succeeded", "Failed", "Skipped", "Pending", "Unknown", "Rejected", "Cancelled"
]
"""`Pending`: Waiting for its first task, or for its next stage. `Unknown`: It timed out, or a step was
interrupted and could not be repeated. `Rejected`: It did not qualify. This counts in the conclusion but does
not stop dispatch. `Cancelled`: The rollout stopped before this node was done."""


@dataclass
class ObjectRef:
    """One object as it was read. Writes apply only to this UID and, if given, this version."""

    api_version: str
    kind: str
    name: str
    _: KW_ONLY
    namespace: str | None = None
    resource_version: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    uid: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)


Operator: TypeAlias = Literal["In", "NotIn", "Exists", "DoesNotExist"]


@dataclass
class OutputRef:
    """One value of an earlier step's output, and where it goes, as text. It needs either `at` or `env`."""

    step: str
    """The name of an earlier step of the same task."""
    field: str
    """A JSON pointer into that step's output, such as `/path`."""
    _: KW_ONLY
    at: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A JSON pointer into an agent step's `input`, or into the `spec` of an object step's `object`, such as
    `/spec/path`."""
    default: str | None = None
    """Stands in for a value that is missing. Without it, the step then fails before it runs."""
    env: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """An environment variable for each container of a pod step."""


@dataclass
class Parts:
    """Where a job's status lists its tasks or targets, for `phasegate job status`."""

    noun: str
    """What one part is called, such as `task`."""
    field: str
    """A map from name to part, or a list of parts."""
    _: KW_ONLY
    name_field: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Within a part of a list, its name."""
    phase_field: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Within a part, its phase. Empty if the part is the phase itself."""
    reason_field: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Within a part, the text that explains its phase."""


@dataclass
class Plan:
    """Which nodes a job works on, in which stages, and how fast."""

    nodes: NodeSelection
    stages: list[Stage]
    """A stage starts when the one before it is complete on every node."""
    _: KW_ONLY
    defaults: Policy = dataclasses.field(default_factory=lambda: Policy(), metadata=OMIT_DEFAULT)
    """The kind's defaults. The operator's defaults override them."""
    policy: Policy = dataclasses.field(default_factory=lambda: Policy(), metadata=OMIT_DEFAULT)
    """What the job's own spec asks for. It overrides the operator's defaults."""
    run: JobRun | None = None
    """Every plan of a standing job has one, and no other plan may."""


@dataclass
class PodMetadata:
    """What a step's pod has besides the host's own labels and annotations."""

    _: KW_ONLY
    annotations: dict[str, str] = dataclasses.field(default_factory=dict, metadata=OMIT_DEFAULT)
    labels: dict[str, str] = dataclasses.field(default_factory=dict, metadata=OMIT_DEFAULT)


@dataclass
class Policy:
    """How a rollout proceeds. Every key is optional, so that policies can be layered."""

    _: KW_ONLY
    approvers: Approvers | None = None
    """Who may approve. With this, the job's author never may, and nobody approves ahead."""
    bounds: Bounds | None = None
    """What no job of the kind may exceed. Only the operator's `rollout` may have it."""
    canary: Canary | None = None
    concurrency: Amount | None = None
    """Tasks in flight at once: a count, or a percentage of the job's nodes. Default 1."""
    drain: Drain | None = None
    failure_tolerance: Ratio | None = None
    """The share of nodes that may fail, as `0.1` or `10%`. Default 0."""
    health_gate: HealthGate | None = None
    order_by: str | None = None
    """A label key. Nodes run in the order of its values; nodes without it run last."""
    stall_after: timedelta | None = None
    """How long the job may go without progress before it counts as stalled. Default 1h."""
    superseded: Superseded | None = None
    """What to do with a node that a younger job of the same kind has changed. Default `fail`."""
    timeout: timedelta | None = None
    """Time for one task, from dispatch. Approval, drain and the health gate do not count. Default 5m."""
    topology: list[TopologyLimit] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Limits on the disruptive tasks of all jobs together."""
    ttl_after_finished: timedelta | None = None
    """How long a job that has ended is kept. Default: until it is deleted."""
    unavailable: Unavailable | None = None
    """What to do with a node that is not Ready. Default `fail`."""
    unavailable_deadline: timedelta | None = None
    """How long after the rollout's start `unavailable: wait` gives up on a node. Default 24h."""
    waves: list[Wave] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Groups of nodes that run one after another, behind the canaries. The nodes left over are the last
    wave."""
    windows: list[Window] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Tasks start only inside one of these. None means always."""


@dataclass
class Progress:
    """The state of a job's rollout. It appears once every node has been validated."""

    _: KW_ONLY
    conclusion: Conclusion | None = None
    """Set once, when the rollout is over."""
    goal: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """For a standing job: the goal of the run that this is about."""
    nodes: list[NodeProgress] = dataclasses.field(default_factory=list)
    """In the plan's order. A large job sheds detail, successes first, and then whole entries."""
    stage: str = ""
    """The stage now running, or the last one that ran."""
    started: bool = False
    """Whether any task has been sent."""
    totals: Totals = dataclasses.field(default_factory=lambda: Totals())
    """Exact, however much detail was shed."""


@dataclass
class Pull:
    """Pulls images through CRI, with the step's Secrets matched by registry. Outputs `Pulled`."""

    images: list[str]
    _: KW_ONLY
    retries: int = 0
    """Further passes over the images that failed."""


@dataclass
class Pulled:
    _: KW_ONLY
    images: list[PulledImage] = dataclasses.field(default_factory=list)
    """In the order of the input."""


@dataclass
class PulledImage:
    _: KW_ONLY
    image: str = ""
    present: bool = False
    reason: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)


Ratio: TypeAlias = str | float
"""A share from 0 to 1, such as 0.1 or 10%."""


@dataclass
class Reading:
    """What the object of an object step says of the work."""

    state: WorkState
    _: KW_ONLY
    alive_for: timedelta | None = None
    """The host acts on the reading only when it has stood through two of the node's heartbeats this far apart.
    That lets a reading rest on a report that has not come, which a silent node could not have sent. At most
    1h."""
    message: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """What the work waits for, or why it failed."""
    output: Any = None
    """The step's output, if the work has ended."""


@dataclass
class Reboot:
    """Reboots the node, and succeeds when it is back with a new boot ID."""


Recovery: TypeAlias = Annotated[Literal["RolledBack", "Ready", "Broken", "Released", "Other"], Fallback("Other")]
"""How a node stands after a disruptive task has changed it and not succeeded. `RolledBack`: The cleanup steps
succeeded, and the node is Ready and has sent a heartbeat since. `Ready`: No cleanup step ran, and the node is
Ready and has sent a heartbeat since. `Broken`: A cleanup step failed, or the node did not come back. The host
has marked the Node as broken. `Released`: Nobody looked: an operator skipped the node, or it was deleted.
`Other`: A state that a later host has added."""


@dataclass
class Refusal:
    """An effect of the previous decision that the API server refused: AlreadyExists, 403, 404, 422, or an
    eviction's 429. A plugin that still wants the effect returns it again; the host paces the retries."""

    verb: Verb
    target: ObjectRef
    code: int
    """The HTTP status code."""
    reason: str
    """The API server's reason, such as `AlreadyExists`."""
    message: str


@dataclass
class Requirement:
    key: str
    operator: Operator
    _: KW_ONLY
    values: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)


@dataclass
class ResourceGrant:
    """Verbs on one kind."""

    api_version: str
    kind: str
    verbs: list[Verb]
    _: KW_ONLY
    label_selector: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Objects that do not match are invisible to reads and cannot be written."""
    namespaces: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Empty means every namespace."""
    optional: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """In a manifest: the plugin loads without this grant, and only a call that uses it fails."""


@dataclass
class RevertField:
    """A field in which a revert differs from the job that it takes back. With only `field`, the revert leaves
    it out."""

    field: str
    """A key under `/spec`, or an annotation. With `value`, a last key of `*` stands for every key that the map
    has."""
    _: KW_ONLY
    cut_at: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """The job's own text, up to the first occurrence of this."""
    if_missing: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Why a node whose step gave no such value is left out. Without this, the node's revert leaves the field
    out."""
    output: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A JSON pointer into that output."""
    step: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """The step whose output has each node's own value."""
    value: Any = None
    """The same for every node."""


@dataclass
class Rollback:
    """Restores this job's backup, restarts, and checks health. Outputs `Versions`."""


@dataclass
class AgentRun:
    """A built-in action of the node's agent, or an executable in its actions folder."""

    json_wrapper: ClassVar[str] = "agent"
    action: str
    _: KW_ONLY
    input: Any = None
    secrets: list[SecretRef] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Secrets that the agent reads for this step. Their values never enter the task."""


@dataclass
class PodRun:
    """A pod on the node, by default in the host's namespace and run once. It succeeds if all its containers do.
    A termination message that is JSON becomes the step's output; any other becomes its message."""

    json_wrapper: ClassVar[str] = "pod"
    spec: Any


@dataclass
class ObjectRun:
    """An object that asks another controller to do the work. The host names it, creates it once and deletes it
    afterwards, and the plugin's `read-step` says how the work went. `serveAs` does not translate it."""

    json_wrapper: ClassVar[str] = "object"
    object: Any
    """Without a name or a status."""
    _: KW_ONLY
    secrets: list[SecretRef] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Secrets that the object names, so that the grants bound them too."""
    status: Any = None
    """Written once, unless the object has a status by then. The work must not start without it."""


@dataclass
class HostRun:
    host: HostAction


Run: TypeAlias = AgentRun | PodRun | ObjectRun | HostRun
"""Who runs a step, and what they run."""


@dataclass
class SecretRef:
    namespace: str
    name: str


@dataclass
class Stage:
    name: str
    """A DNS label of at most 30 characters, because tasks are named from it."""
    _: KW_ONLY
    disruptive: bool = False
    """A disruptive task has its node to itself, counts toward topology limits, and is drained for."""
    locks_late: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """A disruptive task takes its node and its place in the zones only after its preparation steps, so that
    those can wait for another job."""


@dataclass
class Step:
    """One step of a task. Edges only lead forward, so no step runs twice."""

    name: str
    """Unique within the task."""
    run: Run
    _: KW_ONLY
    afterwards: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """The step follows a success, and comes after the policy's health gate and uncordon. Such steps are the
    last of their list."""
    cleanup: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """The step undoes earlier work, so it runs even after the task is cancelled or has timed out, and after a
    step whose outcome is unknown."""
    in_job_namespace: PodMetadata | None = None
    """For a pod step: the pod runs in the job's namespace, as the service account that its spec names."""
    may_skip: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """If this preparation step succeeds with a text under `skip` in its output, the node is Skipped for that
    reason."""
    on_failure: Edge | None = None
    """Default `fail`."""
    on_success: Edge | None = None
    """Default `next`."""
    preparation: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """The step disturbs nothing, so it runs before the drain and before the task is checked again. The host
    knows that of approvals and of the agent's `check`, `fetch`, `confirm` and `phasegate/needs-reboot`."""
    retries: int = dataclasses.field(default=0, metadata=OMIT_DEFAULT)
    """For a pod step that can safely run again: how many more pods it gets, within the task's timeout, if one
    fails or is lost."""
    uses: list[OutputRef] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Values that the step takes from the outputs of earlier steps."""


@dataclass
class StepObjectGrant:
    api_version: str
    kind: str
    _: KW_ONLY
    namespaces: list[str] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """Empty means every namespace."""


StepOutcome: TypeAlias = Literal["Succeeded", "Failed", "Unknown"]
"""`Unknown`: It was interrupted, cannot be repeated, and nothing shows whether it took effect."""


@dataclass
class StepResult:
    """How one step ended."""

    name: str
    outcome: StepOutcome
    finished_at: datetime
    """By the runner's clock. No deadline depends on it."""
    _: KW_ONLY
    message: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Why it failed, or the tail of what it printed."""
    output: Any = None
    """The action's own result, such as the versions before and after."""


Superseded: TypeAlias = Literal["fail", "skip", "run"]
"""`fail`: The node counts as failed. `skip`: The node is left out. `run`: The task is sent anyway, for jobs
that do not undo each other."""


@dataclass
class TopologyLimit:
    """How many nodes that share a value of a label may be disrupted at once."""

    key: str
    """A node label, such as `topology.kubernetes.io/zone`."""
    max_disrupted: Amount
    """A count, or a percentage of the nodes with that value."""


@dataclass
class Totals:
    """How many nodes are in each state."""

    _: KW_ONLY
    cancelled: int = 0
    failed: int = 0
    nodes: int = 0
    pending: int = 0
    rejected: int = 0
    running: int = 0
    skipped: int = 0
    succeeded: int = 0
    unknown: int = 0


Unavailable: TypeAlias = Literal["fail", "skip", "wait", "try"]
"""`fail`: The node counts as failed. `skip`: The node is left out. `wait`: The node keeps its place, without a
slot, until it is Ready or the deadline passes. `try`: The task is sent anyway."""


@dataclass
class UpdateConfig:
    """Merges values into the service's YAML config, restarts, and checks health. A success outputs its job's
    UID as `job`."""

    fields: dict[str, str]
    """Paths such as `a.b[0].c`, with `\\.` for a dot in a key. `true`, `false`, `null` and numbers are typed,
    and `{a,b}` is a list."""
    _: KW_ONLY
    undoes: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A job's UID. The config becomes what it was before that job's update, whose paths `fields` must all name.
    Their values are not used."""


@dataclass
class Upgrade:
    """Swaps in the fetched binary, restarts, and checks version and health. Outputs `Versions`, and after a
    success its job's UID as `job`."""

    version: str
    _: KW_ONLY
    allow_downgrade: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """Goes to a lower version even if the agent's profile refuses that. An agent of 0.1.0 refuses a step that
    sets it."""
    replaces: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """Fails, and changes nothing, if the service runs another version than this."""


Verb: TypeAlias = Literal["get", "list", "create", "patch", "patch-status", "delete", "evict"]


@dataclass
class Versions:
    """What the service itself reported, also when the step failed. Empty means unknown."""

    _: KW_ONLY
    current: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    previous: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """The version that this step replaced, if it replaced one."""


@dataclass
class Wait:
    """One thing that a job waits for."""

    reason: str
    _: KW_ONLY
    needs: Needs | None = None
    """Set if the wait will not end by itself. Hosts of 0.1.0 refuse the key."""
    subject: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """What waits: a task, a target or a party. Empty for the job as a whole."""


@dataclass
class Wave:
    """A group of nodes that starts when the wave before it has ended."""

    _: KW_ONLY
    approval: bool = dataclasses.field(default=False, metadata=OMIT_DEFAULT)
    """Whether the next wave also waits for `phasegate job approve`."""
    concurrency: Amount | None = None
    """In place of the job's: a count, or a percentage of the wave's nodes."""
    failure_tolerance: Ratio | None = None
    """The share of the wave's nodes that may fail, in place of the job's."""
    nodes: Amount | None = None
    """A count, or a percentage of the job's nodes. Default: all that `selector` matches, or all that are
    left."""
    selector: str = dataclasses.field(default="", metadata=OMIT_DEFAULT)
    """A label selector that its nodes must match."""
    soak: timedelta | None = None
    """How long the next wave waits after this one has ended."""


@dataclass
class Window:
    """A weekly span of local time. One that ends before it starts runs into the next day."""

    start: str
    """`HH:MM`."""
    end: str
    """`HH:MM`; `24:00` is the end of the day."""
    _: KW_ONLY
    days: list[Day] = dataclasses.field(default_factory=list, metadata=OMIT_DEFAULT)
    """The days on which it starts. None means every day."""
    time_zone: str | None = None
    """An IANA name, such as `Europe/Berlin`. Default UTC."""
    time_zone_label: str | None = None
    """A node label that names each node's own time zone, as in `Europe.Berlin`. A node without it has
    `timeZone`."""


WorkState: TypeAlias = Literal["Succeeded", "Failed", "Running", "NotStarted", "RolledBack", "Unknown"]
"""`Running`: The work goes on, or may yet start. The task keeps its node, even after its timeout. `NotStarted`:
Nothing has reached the node. The host deletes the object, and makes another under a new name unless the task is
stopping. A task that is stopping waits out `aliveFor` without heartbeats. `RolledBack`: The work failed, and
its change has been undone. `Unknown`: Nothing shows whether the work took effect, and nothing more will
happen."""
