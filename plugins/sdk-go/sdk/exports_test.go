package sdk_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"phasegate.dev/sdk"
	"phasegate.dev/sdk/sdktest"
)

type (
	settings struct {
		Limit int `json:"limit"`
	}
	context = sdk.Context[settings]
	guard   = sdk.Guard[sdk.AnyObject, settings]
)

func TestSettingsThatDoNotFitAreRefusedByName(t *testing.T) {
	scene := sdktest.New(t, guard{})
	for text, want := range map[string]string{
		`{"limit": 1}`:   "<nil>",
		`{"limt": 1}`:    `cannot read the settings: unknown field "limt"`,
		`{"limit": "a"}`: "cannot read the settings: expected int, found string, at limit",
	} {
		scene.Settings = text
		if got := fmt.Sprint(scene.CheckSettings()); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestARejectedJobHasItsNodesRejectedWithoutALookAtThem(t *testing.T) {
	scene := sdktest.New(t, guard{
		RejectJob: func(_ *context, job *sdk.AnyObject) (string, error) { return job.Labels["reject"], nil },
		ValidateNode: func(_ *context, _ *sdk.AnyObject, node *sdk.Node) (sdk.Verdict, error) {
			var whole struct{ Spec struct{ PodCIDR string } }
			err := node.Decode(&whole)
			return sdk.Skip(fmt.Sprint(whole.Spec.PodCIDR, " ", node.IsReady())), err
		},
	})
	job := scene.Add(`{"metadata": {"name": "a"}, "spec": [1]}`)
	node := `{"spec": {"podCIDR": "10.0.0.0/24"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}`
	if got, err := scene.Verdict(job, node); err != nil || got != sdk.Skip("10.0.0.0/24 true") {
		t.Errorf("got %+v, %v", got, err)
	}
	scene.Patch(job, `{"metadata": {"labels": {"reject": "never"}}}`)
	if got, err := scene.Verdict(job, node); err != nil || got != sdk.Reject("never") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAJobThatDoesNotFitIsAnErrorButCanBeDeleted(t *testing.T) {
	type job = sdk.Object[struct{ Name, Count string }, struct{ Phase string }]
	var finalized job
	scene := sdktest.New(t, sdk.JobPlugin[job, settings]{
		Manifest:    sdk.Manifest{Job: &sdk.JobKind{Kind: "Job"}},
		HandlePhase: func(*context, *job) (sdk.Decision, error) { return sdk.Decision{}, nil },
		Finalize: func(_ *context, job *job) (*sdk.Decision, error) {
			finalized = *job
			return nil, nil
		},
	})
	ref := scene.Add(`{"metadata": {"name": "a", "finalizers": ["x"]}, "spec": {"name": "n", "count": 1}, "status": {"phase": "Up"}}`)
	if _, err := scene.Decide(ref); err == nil || !strings.HasPrefix(err.Error(), "cannot read the job: expected string") {
		t.Errorf("got %v", err)
	}
	scene.Delete(ref)
	if _, err := scene.Decide(ref); err != nil || finalized.Name != "a" || finalized.Spec.Name != "" || finalized.Status.Phase != "Up" {
		t.Errorf("got %+v, %v", finalized, err)
	}
}

func TestAMissingHandlerIsNamed(t *testing.T) {
	kind := sdk.Manifest{Job: &sdk.JobKind{}}
	handle := func(*context, *sdk.AnyObject) (sdk.Decision, error) { return sdk.Decision{}, nil }
	var got []string
	for _, plugin := range []sdk.Plugin{
		sdk.JobPlugin[sdk.AnyObject, settings]{HandlePhase: handle},
		sdk.JobPlugin[sdk.AnyObject, settings]{Manifest: kind},
		sdk.NodeJobPlugin[sdk.AnyObject, settings]{Manifest: kind, HandlePhase: handle},
	} {
		got = append(got, fmt.Sprint(plugin.Exports().Mistake))
	}
	want := []string{"a kind's manifest needs Job", "a kind needs HandlePhase", "a node job needs PlanRollout and PlanTask"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
