// Package sdktest runs a plugin's handlers under go test, over objects that are held in memory.
//
// It is for a plugin's logic. Transitions are checked here, but not grants, limits or the CRD; phasegate plugin test
// runs the built component in the real sandbox.
package sdktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"phasegate.dev/sdk"
)

// Scene is the objects, the time and the settings that a plugin sees.
//
// Wherever it takes an object, a patch or settings, that may be JSON in a string, an [sdk.Map] or a struct.
type Scene struct {
	Now      time.Time
	Settings any
	// IsServedAs says that the configuration has serveAs. Objects keep their declared group all the same.
	IsServedAs bool
	Progress   *sdk.Progress
	Sources    []sdk.Source
	// Fetch answers requests. Without it, each is pending.
	Fetch func(sdk.Request) sdk.Reply
	// Refuse gives the HTTP status code with which the API server refuses a write, or 0.
	Refuse func(verb sdk.Verb, target sdk.ObjectRef) int
	// Events holds the effects that have recorded one.
	Events []sdk.Effect

	t       testing.TB
	exports sdk.Exports
	objects map[key]sdk.Map
	// refused is by the job's UID.
	refused map[string][]sdk.Refusal
	version int
}

type key struct{ kind, namespace, name string }

func keyOf(ref sdk.ObjectRef) key { return key{ref.Kind, ref.Namespace, ref.Name} }

// New makes an empty scene for a plugin.
func New(t testing.TB, plugin sdk.Plugin) *Scene {
	t.Helper()
	exports := plugin.Exports()
	if exports.Mistake != nil {
		t.Fatal(exports.Mistake)
	}
	return &Scene{
		Now:      time.Date(2027, time.January, 15, 8, 0, 0, 0, time.UTC),
		Settings: sdk.Map{},
		t:        t,
		exports:  exports,
		objects:  map[key]sdk.Map{},
		refused:  map[string][]sdk.Refusal{},
	}
}

// Add stores an object, and gives it a UID and a creation time if it has none. One without a kind is the plugin's job.
func (s *Scene) Add(object any) sdk.ObjectRef {
	s.t.Helper()
	stored := convert[sdk.Map](s, object)
	s.version++
	known := convert[sdk.AnyObject](s, stored)
	if kind := s.exports.Manifest.Job; kind != nil && known.Kind == "" {
		merge(stored, sdk.Map{"apiVersion": kind.APIVersion, "kind": kind.Kind})
	}
	merge(stored, sdk.Map{"metadata": sdk.Map{
		"uid":               cmp.Or(known.UID, fmt.Sprint("uid-", s.version)),
		"creationTimestamp": cmp.Or(known.CreationTimestamp, s.Now).Format(time.RFC3339),
		"resourceVersion":   fmt.Sprint(s.version),
	}})
	ref := s.refOf(stored)
	s.objects[keyOf(ref)] = stored
	return ref
}

// Patch applies a JSON merge patch, as a user or another controller would.
func (s *Scene) Patch(ref sdk.ObjectRef, patch any) {
	s.t.Helper()
	s.change(ref, func(object sdk.Map) { merge(object, convert[sdk.Map](s, patch)) })
}

// Delete deletes an object. One with finalizers stays, terminating, until they are gone.
func (s *Scene) Delete(ref sdk.ObjectRef) {
	s.t.Helper()
	if !Get[sdk.AnyObject](s, ref).IsDeleting() {
		s.Patch(ref, sdk.Map{"metadata": sdk.Map{"deletionTimestamp": s.Now}})
	}
}

// Advance lets time pass.
func (s *Scene) Advance(length time.Duration) { s.Now = s.Now.Add(length) }

// Has reports whether there is an object of that kind, namespace and name.
func (s *Scene) Has(ref sdk.ObjectRef) bool { return s.objects[keyOf(ref)] != nil }

// Get reads the object of that kind, namespace and name as it is now. The test fails if there is none.
func Get[T any](s *Scene, ref sdk.ObjectRef) *T {
	s.t.Helper()
	object := convert[T](s, s.stored(ref))
	return &object
}

// List reads all objects of a kind, sorted by namespace and name.
func List[T any](s *Scene, kind string) []T {
	s.t.Helper()
	return convert[[]T](s, s.all(kind))
}

func (s *Scene) all(kind string) (objects []sdk.Map) {
	byName := func(a, b key) int {
		return cmp.Or(strings.Compare(a.namespace, b.namespace), strings.Compare(a.name, b.name))
	}
	for _, key := range slices.SortedFunc(maps.Keys(s.objects), byName) {
		if key.kind == kind {
			objects = append(objects, s.objects[key])
		}
	}
	return objects
}

func (s *Scene) stored(ref sdk.ObjectRef) sdk.Map {
	s.t.Helper()
	if !s.Has(ref) {
		s.t.Fatalf("there is no %s", ref)
	}
	return s.objects[keyOf(ref)]
}

// change stores nothing if the edit changes nothing.
func (s *Scene) change(ref sdk.ObjectRef, edit func(object sdk.Map)) {
	s.t.Helper()
	object := *Get[sdk.Map](s, ref)
	edit(object)
	if known := convert[sdk.AnyObject](s, object); known.IsDeleting() && len(known.Finalizers) == 0 {
		s.version++
		delete(s.objects, keyOf(ref))
	} else if !reflect.DeepEqual(object, s.stored(ref)) {
		s.Add(object)
	}
}

func (s *Scene) refOf(object any) sdk.ObjectRef {
	s.t.Helper()
	known := convert[sdk.AnyObject](s, object)
	return known.Ref()
}

// text takes a string for JSON already.
func (s *Scene) text(value any) []byte {
	s.t.Helper()
	if text, isText := value.(string); isText {
		value = json.RawMessage(text)
	}
	text, err := json.Marshal(value)
	if err != nil {
		s.t.Fatalf("%s is not JSON: %v", value, err)
	}
	return text
}

func convert[T any](s *Scene, value any) (converted T) {
	s.t.Helper()
	if err := json.Unmarshal(s.text(value), &converted); err != nil {
		s.t.Fatalf("cannot read %s: %v", s.text(value), err)
	}
	return converted
}

// merge applies a JSON merge patch (RFC 7386) in place.
func merge(object, patch sdk.Map) {
	for key, change := range patch {
		switch change := change.(type) {
		case nil:
			delete(object, key)
		case sdk.Map:
			inner, isObject := object[key].(sdk.Map)
			if !isObject {
				inner = sdk.Map{}
			}
			merge(inner, change)
			object[key] = inner
		default:
			object[key] = change
		}
	}
}
