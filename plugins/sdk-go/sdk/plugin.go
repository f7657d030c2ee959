package sdk

// Plugin is a [Guard], a [JobPlugin] or a [NodeJobPlugin].
type Plugin interface {
	// Exports is how the host, or a test's scene, calls the handlers.
	Exports() Exports
}

// Guard is an operator's own rule, stacked on other plugins' kinds. Job is an [Object], such as [AnyObject].
//
// Every handler is optional. An error from one holds the job.
type Guard[Job, Settings any] struct {
	Manifest Manifest
	// CheckSettings checks what the settings' type cannot. An error refuses the load, and so does a read of the cluster.
	CheckSettings func(cx *Context[Settings]) error

	// CanDownstreamPhase says whether the job may send work downstream.
	CanDownstreamPhase func(cx *Context[Settings], job *Job) (Passage, error)
	// RejectJob says why the job may not run as it is written, where waiting would not help, or gives "". A node job
	// then has every node rejected. A guard cannot end any other job, so that one is held.
	RejectJob func(cx *Context[Settings], job *Job) (string, error)
	// ValidateNode is asked when the rollout starts, and again just before each of the node's tasks. The job is the
	// rollout's frozen copy, which has no status.
	ValidateNode func(cx *Context[Settings], job *Job, node *Node) (Verdict, error)
	// ValidateNodes takes the place of ValidateNode, to share one read among many nodes. It gives one verdict for each.
	ValidateNodes func(cx *Context[Settings], job *Job, nodes []Node) ([]Verdict, error)
}

// JobPlugin owns a kind that works through Kubernetes objects. Job is an [Object], from which the CRD is derived.
//
// An error from a handler changes nothing: users see it, and the host tries again later.
type JobPlugin[Job, Settings any] struct {
	Manifest Manifest
	// CheckSettings is as in [Guard].
	CheckSettings func(cx *Context[Settings]) error

	// HandlePhase is required. An empty decision says that the job is settled.
	HandlePhase func(cx *Context[Settings], job *Job) (Decision, error)
	// Finalize is called while the job is being deleted, until it returns nil. It needs a finalizer in the manifest.
	Finalize func(cx *Context[Settings], job *Job) (*Decision, error)
	// HandleUnreadable is called in place of HandlePhase for a job that does not fit the type Job, to fail it with the
	// cause. Such a job is finalized with an empty spec.
	HandleUnreadable func(cx *Context[Settings], job *Object[any, any], cause error) (Decision, error)
}

// NodeJobPlugin owns a kind that also sends tasks to nodes.
type NodeJobPlugin[Job, Settings any] struct {
	Manifest Manifest

	// These are as in [Guard].
	CheckSettings      func(cx *Context[Settings]) error
	CanDownstreamPhase func(cx *Context[Settings], job *Job) (Passage, error)
	RejectJob          func(cx *Context[Settings], job *Job) (string, error)
	ValidateNode       func(cx *Context[Settings], job *Job, node *Node) (Verdict, error)
	ValidateNodes      func(cx *Context[Settings], job *Job, nodes []Node) ([]Verdict, error)

	// These are as in [JobPlugin].
	HandlePhase      func(cx *Context[Settings], job *Job) (Decision, error)
	Finalize         func(cx *Context[Settings], job *Job) (*Decision, error)
	HandleUnreadable func(cx *Context[Settings], job *Object[any, any], cause error) (Decision, error)

	// PlanRollout is required, and is called until it gives a plan. An error says that the job is invalid: it comes back
	// as the conclusion of [Context.Progress], for HandlePhase to write into the status.
	PlanRollout func(cx *Context[Settings], job *Job) (*Plan, error)
	// PlanTask is required, and gives one node's steps in one stage. The job is the frozen copy. An error rejects the node.
	PlanTask func(cx *Context[Settings], job *Job, stage string, target *Target) ([]Step, error)
	// ReadStep says how the work of an object step stands. It is called again when the object or the node changes.
	// After an error the step goes on waiting, and keeps its node.
	ReadStep func(cx *Context[Settings], job *Job, step *ObjectStep) (Reading, error)
}
