package sdk

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestAppendingKeepsAllThatEitherDecisionHolds(t *testing.T) {
	whole := Decision{
		Effects:         []Effect{{Op: EffectOpDelete}},
		EndRun:          &EndRun{Goal: "v2", Reason: "it was edited"},
		ServedElsewhere: true,
		Waits:           []Wait{{Reason: "it is paused"}},
		WakeAt:          time.Unix(60, 0),
	}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(whole)) {
		if reflect.ValueOf(whole).FieldByIndex(field.Index).IsZero() {
			t.Errorf("this test does not set %s", field.Name)
		}
	}
	var merged Decision
	for _, other := range []Decision{whole, {}} {
		merged.Append(other)
		if !reflect.DeepEqual(merged, whole) {
			t.Errorf("after %+v: got %+v", other, merged)
		}
	}
}

func TestADecisionAsksForAPersonAndEndsARunInTheWordsOfTheContract(t *testing.T) {
	var decision Decision
	decision.WaitFor(NeedsApproval, "bob", "sign it")
	decision.SetEndRun("v2", "edited", true)
	want := `{"endRun":{"goal":"v2","reason":"edited","interrupt":true},` +
		`"waits":[{"reason":"sign it","needs":"approval","subject":"bob"}]}`
	if got, err := json.Marshal(decision); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
