package sdk

// The names by which steps and grants know the agent's built-in actions.
const (
	ActionBackup       = "backup"
	ActionCheck        = "check"
	ActionCommand      = "phasegate/command"
	ActionConfirm      = "confirm"
	ActionFetch        = "fetch"
	ActionNeedsReboot  = "phasegate/needs-reboot"
	ActionPull         = "pull"
	ActionReboot       = "reboot"
	ActionRollback     = "rollback"
	ActionUpdateConfig = "update-config"
	ActionUpgrade      = "upgrade"
	// ActionDrain is the grant for cordon, drain and uncordon steps, and for drain policy in a plan.
	ActionDrain = "drain"
)

// Action is the input of a built-in action, such as [Check] or [Reboot].
type Action interface{ action() string }

func (Backup) action() string       { return ActionBackup }
func (Check) action() string        { return ActionCheck }
func (Command) action() string      { return ActionCommand }
func (Confirm) action() string      { return ActionConfirm }
func (Fetch) action() string        { return ActionFetch }
func (NeedsReboot) action() string  { return ActionNeedsReboot }
func (Pull) action() string         { return ActionPull }
func (Reboot) action() string       { return ActionReboot }
func (Rollback) action() string     { return ActionRollback }
func (UpdateConfig) action() string { return ActionUpdateConfig }
func (Upgrade) action() string      { return ActionUpgrade }

// Agent runs a built-in action. The agent reads the Secrets, so their values never enter the task.
func Agent(input Action, secrets ...SecretRef) Run {
	return Custom(input.action(), input, secrets...)
}

// Custom runs an executable in the agent's actions folder, which gets the input on its standard input.
func Custom(action string, input any, secrets ...SecretRef) Run {
	return Run{Agent: &RunAgent{Action: action, Input: input, Secrets: secrets}}
}

// Target is a node that is about to get a task.
type Target struct {
	Node Node
	// Earlier holds its results from earlier stages.
	Earlier []StepResult
}

// ObjectStep is an object step in progress.
type ObjectStep struct {
	Name string
	Node Node
	// Stopping says that the task has been cancelled or has timed out.
	Stopping bool
	object   []byte
}

// DecodeObject reads the step's object, as the cluster has it now.
func (s *ObjectStep) DecodeObject(into any) error {
	return decode(s.object, "the step's object", into)
}

// DecodeOutput reads the step's output into a type such as [Versions].
func (r StepResult) DecodeOutput(into any) error {
	return decode(snapshot(r.Output), "the output of step "+r.Name, into)
}

// Failures counts the nodes that the conclusion holds against the tolerance.
func (t Totals) Failures() int { return t.Failed + t.Unknown + t.Rejected }
