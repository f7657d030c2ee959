// A plugin that takes every branch of the SDK's Wasm bindings, which go test cannot reach. The job's spec.do picks one.
//
// To run it, put this file, config.yaml and the cases into a new Go project, then build and test that.
package main

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"phasegate.dev/sdk"
)

type (
	// Probe is the plugin's kind.
	Probe = sdk.Object[spec, status]

	spec struct {
		Do string `json:"do,omitempty"`
	}
	status struct {
		Phase string `json:"phase,omitempty"`
		Saw   string `json:"saw,omitempty"`
	}
	settings struct {
		Word string `json:"word"`
	}
	context = sdk.Context[settings]
)

var configMaps = sdk.Kind{APIVersion: "v1", Kind: "ConfigMap"}

var errAsked = errors.New("it was asked to fail")

var plugin = sdk.NodeJobPlugin[Probe, settings]{
	Manifest: sdk.Manifest{
		Name:    "probe",
		Version: "0.1.0",
		Job: &sdk.JobKind{
			APIVersion:  "example.com/v1",
			Kind:        "Probe",
			Transitions: map[string][]string{"": {"Done"}},
			Finalizer:   "example.com/probe",
		},
		Grants: sdk.Grants{
			Actions:     []string{sdk.ActionUpgrade, sdk.ActionRollback, sdk.ActionDrain},
			StepObjects: []sdk.StepObjectGrant{{APIVersion: "firmware.example/v1", Kind: "Flash"}},
			Resources: []sdk.ResourceGrant{
				{APIVersion: "v1", Kind: "ConfigMap", Verbs: []sdk.Verb{sdk.VerbGet, sdk.VerbList}},
			},
		},
	},
	CheckSettings: func(cx *context) error {
		return failIf(cx.Settings.Word == "fail")
	},
	CanDownstreamPhase: func(cx *context, job *Probe) (sdk.Passage, error) {
		passages := map[string]sdk.Passage{"close": sdk.Closed("é\xff"), "until": sdk.ClosedUntil("soon", cx.Now().Add(time.Hour))}
		return passages[job.Spec.Do], failIf(job.Spec.Do == "fail")
	},
	RejectJob: func(_ *context, job *Probe) (string, error) {
		return map[string]string{"reject": "never"}[job.Spec.Do], failIf(job.Spec.Do == "fail")
	},
	ValidateNodes: validateNodes,
	HandlePhase:   handlePhase,
	HandleUnreadable: func(_ *context, _ *sdk.Object[any, any], cause error) (sdk.Decision, error) {
		return report(cause), nil
	},
	Finalize: func(_ *context, job *Probe) (*sdk.Decision, error) {
		if job.Spec.Do == "linger" {
			return &sdk.Decision{Waits: []sdk.Wait{{Reason: "lingering"}}}, nil
		}
		return nil, failIf(job.Spec.Do == "fail")
	},
	PlanRollout: func(_ *context, job *Probe) (*sdk.Plan, error) {
		if job.Spec.Do != "plan" {
			return nil, failIf(job.Spec.Do == "fail")
		}
		return &sdk.Plan{
			Nodes:    sdk.NodeSelection{Selector: &sdk.LabelSelector{}},
			Stages:   []sdk.Stage{{Name: "flash", Disruptive: true}},
			Defaults: sdk.Policy{Concurrency: "25%", Timeout: sdk.DurationOf(90 * time.Second), Drain: &sdk.Drain{Force: sdk.Ptr(false)}},
		}, nil
	},
	PlanTask: planTask,
	ReadStep: func(_ *context, job *Probe, step *sdk.ObjectStep) (sdk.Reading, error) {
		var flash sdk.Object[sdk.Unread, status]
		err := errors.Join(step.DecodeObject(&flash), failIf(job.Spec.Do == "fail"))
		message := fmt.Sprintf("%s %s %s %t", step.Name, step.Node.Name, flash.Status.Phase, step.Stopping)
		return sdk.Reading{State: sdk.WorkStateRunning, Message: message}, err
	},
}

func main() { sdk.Serve(plugin) }

func failIf(isAsked bool) error {
	if isAsked {
		return errAsked
	}
	return nil
}

func report(saw ...any) (decision sdk.Decision) {
	decision.SetStatus(status{Phase: "Done", Saw: strings.TrimSpace(fmt.Sprintln(saw...))})
	return decision
}

func handlePhase(cx *context, job *Probe) (sdk.Decision, error) {
	switch job.Spec.Do {
	case "read":
		one, getErr := sdk.Get[sdk.AnyObject](cx, configMaps, "a", "one")
		none, absentErr := sdk.Get[sdk.AnyObject](cx, configMaps, "b", "one")
		some, listErr := sdk.List[sdk.AnyObject](cx, sdk.Query{Kind: configMaps, Namespace: "a", Labels: "x", Fields: "metadata.name!=two"})
		progress, progressErr := cx.Progress()
		saw := report(one.Ref(), none == nil, len(some), progress.Totals.Failures(), cx.Refused[0].Code, cx.IsServedAs(), cx.Settings.Word)
		return saw, errors.Join(getErr, absentErr, listErr, progressErr)
	case "fetch":
		fetch := func(path string) sdk.Reply {
			return cx.Fetch(sdk.Request{Source: "web", Path: path, Query: []sdk.Parameter{{Name: "a", Value: "1"}, {Name: "b", Value: ""}}})
		}
		return report(cx.Sources(), fetch("answered"), fetch("failed"), fetch("pending")), nil
	case "sleep":
		var sleepers sync.WaitGroup
		sleepers.Add(1)
		go func() {
			defer sleepers.Done()
			time.Sleep(time.Hour)
			fmt.Println("printed")
		}()
		sleepers.Wait()
		cx.Logf(sdk.LevelWarn, "logged %d", 1)
		decision := report(cx.Now().Format(time.RFC3339))
		decision.Event(sdk.EventTypeNormal, "Slept", "")
		decision.WakeBy(cx.Now().Add(time.Minute))
		return decision, nil
	case "panic":
		return report(strings.Repeat("-", -len(job.Name))), nil
	}
	return sdk.Decision{}, failIf(job.Spec.Do == "fail")
}

func validateNodes(cx *context, job *Probe, nodes []sdk.Node) ([]sdk.Verdict, error) {
	if job.Spec.Do == "collect" {
		return collect(cx, nodes)
	}
	byName := map[string]sdk.Verdict{
		"deferred": sdk.Defer("busy"),
		"until":    sdk.DeferUntil("soon", cx.Now().Add(time.Hour)),
		"skipped":  sdk.Skip("done"),
		"rejected": sdk.Reject("unfit"),
	}
	var verdicts []sdk.Verdict
	for _, node := range nodes {
		verdicts = append(verdicts, byName[node.Name])
	}
	return verdicts, failIf(job.Spec.Do == "fail nodes")
}

// garbage comes to twice the default memory limit in one batch.
var garbage []byte

// collect keeps the collector at work while the host asks for memory, and checks that no text has been harmed. Each
// node, and the one ConfigMap, has an annotation that repeats its name.
func collect(cx *context, nodes []sdk.Node) ([]sdk.Verdict, error) {
	isWhole := func(object sdk.Metadata) bool {
		padding := object.Annotations["padding"]
		return len(padding) >= 10_000 && strings.ReplaceAll(padding, object.Name, "") == ""
	}
	verdicts := make([]sdk.Verdict, len(nodes))
	for index := range nodes {
		garbage = make([]byte, 1<<20)
		read, err := sdk.Get[sdk.AnyObject](cx, configMaps, "a", "one")
		if err != nil {
			return nil, err
		}
		if !isWhole(read.Metadata) || !isWhole(nodes[index].Metadata) {
			return nil, fmt.Errorf("a text was harmed at %s", nodes[index].Name)
		}
		verdicts[index] = sdk.Skip(nodes[index].Name)
	}
	runtime.KeepAlive(garbage)
	var memory runtime.MemStats
	if runtime.ReadMemStats(&memory); memory.NumGC < 5 {
		return nil, fmt.Errorf("%d collections prove nothing", memory.NumGC)
	}
	cx.Logf(sdk.LevelInfo, "%d collections, %d MiB", memory.NumGC, memory.Sys>>20)
	return verdicts, nil
}

func planTask(_ *context, _ *Probe, stage string, target *sdk.Target) ([]sdk.Step, error) {
	if len(target.Earlier) == 0 {
		return nil, errAsked
	}
	var versions sdk.Versions
	flash := sdk.Map{"apiVersion": "firmware.example/v1", "kind": "Flash", "spec": sdk.Map{"stage": stage}}
	err := target.Earlier[0].DecodeOutput(&versions)
	return []sdk.Step{
		{Name: "Approve", Run: sdk.Run{Host: &sdk.HostAction{Action: sdk.HostActionNameApproval}}},
		{Name: "Flash", Run: sdk.Run{Object: &sdk.RunObject{Object: flash}}},
		{
			Name:      "Upgrade",
			Run:       sdk.Agent(sdk.Upgrade{Version: versions.Current}),
			OnSuccess: &sdk.Edge{Succeed: true},
			OnFailure: &sdk.Edge{Goto: "Undo"},
		},
		{Name: "Undo", Run: sdk.Agent(sdk.Rollback{}), Cleanup: true},
	}, err
}
