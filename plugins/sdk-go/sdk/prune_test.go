package sdk

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

type embedded struct {
	Inner struct{ A int }
	Both  struct{ B int }
}

type pruned struct {
	embedded
	Both    struct{ C int } `json:"both"`
	Items   []*pruned       `json:"items"`
	ByName  map[string]struct{ A int }
	Any     any
	Time    time.Time
	Raw     json.RawMessage
	Unread  *Unread
	Text    string `json:"text"`
	Numbers []int
}

func FuzzPruningChangesNothingThatIsRead(f *testing.F) {
	for _, text := range []string{
		`{"x": {"y": ["}", "\"", "\\"]}, "text": "a,b", "z": 1}`,
		` { "INNER" : { "a" : 1 , "b" : 2 } , "numbers" : [ 1 , 2 ] , "x" : null } `,
		`{"items": [{"x": 1}, null, {"text": "a", "items": []}], "both": {"b": 1, "c": 2}, "Both": {"b": 3}}`,
		`{"\u0074ext": "escaped", "any": {"x": [1]}, "raw": {"x":1}, "unread": [1], "byName": {"k": {"a": 1}}}`,
		`{"time": "2030-01-01T00:00:00Z", "text": 5}`,
		`{}`, `[]`, `null`, `"text"`, `5`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !json.Valid(text) {
			return
		}
		var got, want pruned
		kept := prune(text, reflect.TypeOf(&got))
		gotErr, wantErr := unreadable("it", json.Unmarshal(kept, &got)), unreadable("it", json.Unmarshal(text, &want))
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotErr, wantErr) {
			t.Errorf("%s became %s: got %+v, %v; want %+v, %v", text, kept, got, gotErr, want, wantErr)
		}
	})
}

func TestWhatNoFieldReadsIsCutOut(t *testing.T) {
	text := `{"metadata": {"name": "a", "managedFields": [{}]}, "status": {"images": [], "conditions": [{"type": "Ready", "reason": "x"}]}}`
	want := `{"metadata":{"name":"a"},"status":{"conditions":[{"type":"Ready"}]}}`
	if got := prune([]byte(text), reflect.TypeFor[Node]()); string(got) != want {
		t.Errorf("got %s", got)
	}
}
