package sdk

import "testing"

func TestLabelSelectorsMatchAsInKubernetes(t *testing.T) {
	labels := map[string]string{"zone": "a", "example.com/edge": ""}
	for text, want := range map[string]bool{
		"":                         true,
		"zone=a,example.com/edge=": true,
		"zone in (b, a),!gpu":      true,
		"zone notin (a,b)":         false,
		"gpu!=yes":                 true,
		"gpu":                      false,
		"zone==b":                  false,
	} {
		selector, parseErr := ParseLabelSelector(text)
		written, writeErr := selector.Text()
		again, againErr := ParseLabelSelector(written)
		if parseErr != nil || writeErr != nil || againErr != nil || selector.Matches(labels) != want || again.Matches(labels) != want {
			t.Errorf("%q, written %q: %v, %v, %v", text, written, parseErr, writeErr, againErr)
		}
	}
}

func TestTextThatWouldChangeASelectorIsRefused(t *testing.T) {
	for _, text := range []string{"a b", "a=b,", "a in b", "a near (b)", "a in (b", "=b", "a/b/c"} {
		if selector, err := ParseLabelSelector(text); err == nil {
			t.Errorf("%q gave %+v", text, selector)
		}
	}
	if text, err := (LabelSelector{MatchLabels: map[string]string{"a": "b),c in (d"}}).Text(); err == nil {
		t.Errorf("got %q", text)
	}
}
