package sdk

import (
	"encoding/json"
	"testing"
	"time"
)

func TestADurationIsReadAsOperatorsWriteIt(t *testing.T) {
	for text, want := range map[string]time.Duration{
		`90`: 90 * time.Second, `"1h30m"`: 90 * time.Minute, `"2d1h"`: 49 * time.Hour, `"100ms"`: time.Second / 10, `null`: 0,
	} {
		var duration Duration
		if err := json.Unmarshal([]byte(text), &duration); err != nil {
			t.Fatal(err)
		}
		if got, err := duration.Parse(); err != nil || got != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for _, duration := range []Duration{"soon", "-1s", "d"} {
		if got, err := duration.Parse(); err == nil {
			t.Errorf("%s: got %s", duration, got)
		}
	}
}
