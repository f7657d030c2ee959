package sdktest

import (
	"fmt"
	"strings"
	"time"

	"phasegate.dev/sdk"
)

// host answers a plugin's reads from a scene.
type host struct{ scene *Scene }

func (h host) Get(kind sdk.Kind, namespace, name string) []byte {
	if object := h.scene.objects[key{kind.Kind, namespace, name}]; object != nil {
		return h.scene.text(object)
	}
	return nil
}

func (h host) List(query sdk.Query) (texts [][]byte) {
	labels, err := sdk.ParseLabelSelector(query.Labels)
	if err != nil {
		h.scene.t.Fatal(err)
	}
	for _, object := range h.scene.all(query.Kind.Kind) {
		known := convert[sdk.AnyObject](h.scene, object)
		isInNamespace := query.Namespace == "" || query.Namespace == known.Namespace
		if isInNamespace && labels.Matches(known.Labels) && h.matchesFields(object, query.Fields) {
			texts = append(texts, h.scene.text(object))
		}
	}
	return texts
}

func (h host) matchesFields(object sdk.Map, selector string) bool {
	for term := range strings.SplitSeq(selector, ",") {
		if strings.TrimSpace(term) == "" {
			continue
		}
		path, value, hasSign := strings.Cut(term, "=")
		if !hasSign {
			h.scene.t.Fatalf("%q is not a field selector; write it like spec.nodeName=edge-1", term)
		}
		path, isNegated := strings.CutSuffix(path, "!")
		found := textAt(object, strings.Split(strings.TrimSpace(path), "."))
		if isEqual := found == strings.TrimSpace(strings.TrimPrefix(value, "=")); isEqual == isNegated {
			return false
		}
	}
	return true
}

// textAt is the value under these keys as text, which is empty if it is absent.
func textAt(value any, keys []string) string {
	for _, key := range keys {
		object, _ := value.(sdk.Map)
		value = object[key]
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func (h host) Progress() []byte {
	if h.scene.Progress == nil {
		return nil
	}
	return h.scene.text(h.scene.Progress)
}

func (h host) Now() time.Time { return h.scene.Now }

func (h host) Settings() []byte { return h.scene.text(h.scene.Settings) }

func (h host) IsServedAs() bool { return h.scene.IsServedAs }

func (h host) Sources() []sdk.Source { return h.scene.Sources }

func (h host) Fetch(request sdk.Request) sdk.Reply {
	if h.scene.Fetch == nil {
		return sdk.Reply{State: sdk.ReplyPending}
	}
	return h.scene.Fetch(request)
}

func (h host) Log(_ sdk.Level, message string) { h.scene.t.Log(message) }
