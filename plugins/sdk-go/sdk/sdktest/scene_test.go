package sdktest_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"phasegate.dev/sdk"
	"phasegate.dev/sdk/sdktest"
)

type (
	status struct {
		Phase string `json:"phase,omitempty"`
		Count int    `json:"count,omitempty"`
	}
	job     = sdk.Object[sdk.Unread, status]
	context = sdk.Context[sdk.NoSettings]
)

func plugin(handle func(cx *context, job *job, decision *sdk.Decision)) sdk.JobPlugin[job, sdk.NoSettings] {
	kind := sdk.JobKind{Kind: "Job", Transitions: map[string][]string{"": {"Done"}}, Finalizer: "example.com/job"}
	return sdk.JobPlugin[job, sdk.NoSettings]{
		Manifest: sdk.Manifest{Job: &kind},
		HandlePhase: func(cx *context, job *job) (decision sdk.Decision, _ error) {
			handle(cx, job, &decision)
			return decision, nil
		},
	}
}

func TestARefusalDropsOnlyTheRestOfItsGroupAndComesBack(t *testing.T) {
	var refused []sdk.Refusal
	scene := sdktest.New(t, plugin(func(cx *context, _ *job, decision *sdk.Decision) {
		refused = cx.Refused
		query := sdk.Query{Kind: sdk.Kind{Kind: "Pod"}, Namespace: "a", Labels: "old", Fields: "status.phase!=Failed"}
		pods, _ := sdk.List[sdk.AnyObject](cx, query)
		for index, pod := range pods {
			var own sdk.Decision
			own.Evict(pod.Ref())
			own.Event(sdk.EventTypeNormal, "Evicted", pod.Name)
			own.WakeBy(cx.Now().Add(time.Duration(index+1) * time.Minute))
			decision.AppendGroup(pod.Name, own)
		}
	}))
	for _, pod := range [][4]string{{"a", "1", "old", ""}, {"a", "2", "old", ""}, {"a", "3", "new", ""}, {"a", "4", "old", "Failed"}, {"b", "5", "old", ""}} {
		metadata := sdk.Metadata{Namespace: pod[0], Name: pod[1], Labels: map[string]string{pod[2]: ""}}
		scene.Add(job{Kind: "Pod", Metadata: metadata, Status: status{Phase: pod[3]}})
	}
	scene.Refuse = func(_ sdk.Verb, target sdk.ObjectRef) int { return map[string]int{"1": 429}[target.Name] }

	ref := scene.Add(`{"metadata": {"name": "a"}}`)
	if decision := scene.Pass(ref); !decision.WakeAt.Equal(scene.Now.Add(time.Minute)) {
		t.Errorf("it wakes at %s", decision.WakeAt)
	}
	scene.Settle(ref)
	var left []string
	for _, pod := range sdktest.List[sdk.AnyObject](scene, "Pod") {
		left = append(left, pod.Name)
	}
	if !slices.Equal(left, []string{"1", "3", "4", "5"}) || len(scene.Events) != 1 || len(refused) != 1 || refused[0].Code != 429 {
		t.Errorf("pods %v, events %v, refused %v", left, scene.Events, refused)
	}
}

func TestAnEqualStatusIsNoWriteAndAJobStaysUntilItIsFinalized(t *testing.T) {
	scene := sdktest.New(t, plugin(func(_ *context, _ *job, decision *sdk.Decision) { decision.SetStatus(status{Phase: "Done"}) }))
	ref := scene.Add(`{"metadata": {"name": "a"}}`)
	scene.Settle(ref)
	settled := sdktest.Get[job](scene, ref)
	if scene.Pass(ref); settled.Status.Phase != "Done" || sdktest.Get[job](scene, ref).ResourceVersion != settled.ResourceVersion {
		t.Errorf("it was written again after %+v", settled)
	}
	if scene.Delete(ref); !scene.Has(ref) {
		t.Error("it went before it was finalized")
	}
	if scene.Settle(ref); scene.Has(ref) {
		t.Error("it stays")
	}
}

// failure keeps the message with which a scene fails its test.
type failure struct {
	testing.TB
	message chan string
}

func (f failure) Fatalf(format string, arguments ...any) {
	f.message <- fmt.Sprintf(format, arguments...)
	runtime.Goexit()
}

func TestAForbiddenTransitionOrEndlessWritesFailTheTest(t *testing.T) {
	for want, next := range map[string]func(status) status{
		`the manifest has no transition from "" to "Lost"`: func(status) status { return status{Phase: "Lost"} },
		"Job a is still changing after 100 passes":         func(old status) status { return status{Count: old.Count + 1} },
	} {
		failure := failure{t, make(chan string, 1)}
		go func() {
			defer close(failure.message)
			scene := sdktest.New(failure, plugin(func(_ *context, job *job, decision *sdk.Decision) { decision.SetStatus(next(job.Status)) }))
			scene.Settle(scene.Add(`{"metadata": {"name": "a"}}`))
		}()
		if got := <-failure.message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
