package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Exports holds each function of a plugin's world over JSON text, for the Wasm bindings and package sdktest. Those of
// other worlds are nil.
type Exports struct {
	World    string
	Manifest Manifest
	JobType  reflect.Type
	// Mistake is what the types cannot refuse, such as a required handler that is nil.
	Mistake error

	CheckSettings func(host Host) error

	CanDownstreamPhase func(host Host, job []byte) (Passage, error)
	ValidateNodes      func(host Host, job []byte, nodes [][]byte) ([]Verdict, error)
	RejectJob          func(host Host, job []byte) (string, error)

	HandlePhase func(host Host, job []byte, refused [][]byte) (Decision, error)
	Finalize    func(host Host, job []byte, refused [][]byte) (*Decision, error)

	PlanRollout func(host Host, job []byte) (*Plan, error)
	// PlanTasks reads the job once, and gives the function that plans for each node.
	PlanTasks func(host Host, job []byte, stage string) func(node, earlier []byte) ([]Step, error)
	ReadStep  func(host Host, job []byte, name string, object, node []byte, stopping bool) (Reading, error)
}

// Exports implements [Plugin].
func (p Guard[Job, Settings]) Exports() Exports {
	exports := about[Job]("guard", p.Manifest, p.CheckSettings)
	p.exportGate(&exports)
	return exports
}

// Exports implements [Plugin].
func (p JobPlugin[Job, Settings]) Exports() Exports {
	exports := about[Job]("job", p.Manifest, p.CheckSettings)
	p.exportPhases(&exports)
	return exports
}

// Exports implements [Plugin].
func (p NodeJobPlugin[Job, Settings]) Exports() Exports {
	exports := about[Job]("node-job", p.Manifest, p.CheckSettings)
	Guard[Job, Settings]{
		CanDownstreamPhase: p.CanDownstreamPhase,
		RejectJob:          p.RejectJob,
		ValidateNode:       p.ValidateNode,
		ValidateNodes:      p.ValidateNodes,
	}.exportGate(&exports)
	JobPlugin[Job, Settings]{
		HandlePhase:      p.HandlePhase,
		Finalize:         p.Finalize,
		HandleUnreadable: p.HandleUnreadable,
	}.exportPhases(&exports)
	exports.require(p.PlanRollout != nil && p.PlanTask != nil, "a node job needs PlanRollout and PlanTask")
	exports.PlanRollout, exports.PlanTasks, exports.ReadStep = p.planRollout, p.planTasks, p.readStep
	return exports
}

func (e *Exports) require(holds bool, mistake string) {
	if !holds && e.Mistake == nil {
		e.Mistake = errors.New(mistake)
	}
}

func about[Job, Settings any](world string, manifest Manifest, check func(*Context[Settings]) error) Exports {
	checkSettings := func(host Host) error {
		cx, err := newContext[Settings](host, nil)
		if err != nil || check == nil {
			return err
		}
		return check(cx)
	}
	return Exports{World: world, Manifest: manifest, JobType: reflect.TypeFor[Job](), CheckSettings: checkSettings}
}

func newContext[Settings any](host Host, refused [][]byte) (cx *Context[Settings], err error) {
	cx = &Context[Settings]{host: host}
	if cx.Refused, err = decodeEach[Refusal](refused, "a refusal"); err != nil {
		return nil, err
	}
	return cx, decodeSettings(host.Settings(), &cx.Settings)
}

// begin reads what every handler is given.
func begin[Job, Settings any](host Host, text []byte) (*Context[Settings], *Job, error) {
	cx, err := newContext[Settings](host, nil)
	if err != nil {
		return nil, nil, err
	}
	job, err := decodeIfPresent[Job](text, "the job")
	return cx, job, err
}

// call gives the zero answer for a handler that is nil.
func call[Job, Settings, Answer any](
	host Host, text []byte, handler func(*Context[Settings], *Job) (Answer, error),
) (none Answer, _ error) {
	cx, job, err := begin[Job, Settings](host, text)
	if err != nil || handler == nil {
		return none, err
	}
	return handler(cx, job)
}

func (p Guard[Job, Settings]) exportGate(exports *Exports) {
	exports.require(p.ValidateNode == nil || p.ValidateNodes == nil, "set ValidateNode or ValidateNodes, not both")
	exports.CanDownstreamPhase = func(host Host, job []byte) (Passage, error) {
		return call(host, job, p.CanDownstreamPhase)
	}
	exports.RejectJob = func(host Host, job []byte) (string, error) { return call(host, job, p.RejectJob) }
	exports.ValidateNodes = func(host Host, job []byte, nodes [][]byte) ([]Verdict, error) {
		return call(host, job, func(cx *Context[Settings], job *Job) ([]Verdict, error) { return p.verdicts(cx, job, nodes) })
	}
}

func (p Guard[Job, Settings]) verdicts(cx *Context[Settings], job *Job, texts [][]byte) ([]Verdict, error) {
	if p.RejectJob != nil {
		if reason, err := p.RejectJob(cx, job); err != nil {
			return nil, err
		} else if reason != "" {
			return slices.Repeat([]Verdict{Reject(reason)}, len(texts)), nil
		}
	}
	verdicts := make([]Verdict, len(texts))
	if p.ValidateNode == nil && p.ValidateNodes == nil {
		return verdicts, nil
	}
	nodes := make([]Node, len(texts))
	for index, text := range texts {
		if err := nodes[index].read(text); err != nil {
			return nil, err
		}
	}
	if p.ValidateNodes != nil {
		return p.ValidateNodes(cx, job, nodes)
	}
	for index := range nodes {
		var err error
		if verdicts[index], err = p.ValidateNode(cx, job, &nodes[index]); err != nil {
			return nil, err
		}
	}
	return verdicts, nil
}

func (p JobPlugin[Job, Settings]) exportPhases(exports *Exports) {
	exports.require(exports.Manifest.Job != nil, "a kind's manifest needs Job")
	exports.require(p.HandlePhase != nil, "a kind needs HandlePhase")
	exports.HandlePhase, exports.Finalize = p.handlePhase, p.finalize
}

func (p JobPlugin[Job, Settings]) handlePhase(host Host, text []byte, refused [][]byte) (Decision, error) {
	cx, err := newContext[Settings](host, refused)
	if err != nil {
		return Decision{}, err
	}
	job, cause := decodeIfPresent[Job](text, "the job")
	if cause == nil {
		return p.HandlePhase(cx, job)
	}
	var untyped Object[any, any]
	if p.HandleUnreadable == nil || decode(text, "the job", &untyped) != nil {
		return Decision{}, cause
	}
	return p.HandleUnreadable(cx, &untyped, cause)
}

func (p JobPlugin[Job, Settings]) finalize(host Host, text []byte, refused [][]byte) (*Decision, error) {
	if p.Finalize == nil {
		return nil, nil
	}
	cx, err := newContext[Settings](host, refused)
	if err != nil {
		return nil, err
	}
	job, err := decodeIfPresent[Job](text, "the job")
	// A spec that cannot be read must not block deletion.
	if withoutSpec := new(Object[Unread, json.RawMessage]); err != nil && decode(text, "the job", withoutSpec) == nil {
		job, err = decodeIfPresent[Job](snapshot(withoutSpec), "the job")
	}
	if err != nil {
		return nil, err
	}
	return p.Finalize(cx, job)
}

func (p NodeJobPlugin[Job, Settings]) planRollout(host Host, job []byte) (*Plan, error) {
	return call(host, job, p.PlanRollout)
}

func (p NodeJobPlugin[Job, Settings]) planTasks(host Host, text []byte, stage string) func(_, _ []byte) ([]Step, error) {
	cx, job, err := begin[Job, Settings](host, text)
	return func(node, earlier []byte) ([]Step, error) {
		var target Target
		if err := errors.Join(err, target.Node.read(node), decode(earlier, "the results", &target.Earlier)); err != nil {
			return nil, err
		}
		return p.PlanTask(cx, job, stage, &target)
	}
}

func (p NodeJobPlugin[Job, Settings]) readStep(
	host Host, job []byte, name string, object, node []byte, stopping bool,
) (Reading, error) {
	if p.ReadStep == nil {
		return Reading{}, fmt.Errorf("step %s is an object step, so the plugin needs ReadStep", name)
	}
	step := ObjectStep{Name: name, Stopping: stopping, object: object}
	if err := step.Node.read(node); err != nil {
		return Reading{}, err
	}
	return call(host, job, func(cx *Context[Settings], job *Job) (Reading, error) { return p.ReadStep(cx, job, &step) })
}
