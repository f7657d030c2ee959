package sdk

import (
	"fmt"
	"time"
)

// Context is the cluster, the time and the operator's settings, for one call. [Get] and [List] read through it.
//
// Every read is a subscription: the host calls again when its answer changes. A read fails only if the object does not
// fit the type asked for.
type Context[Settings any] struct {
	// Settings is the key settings of config.yaml. A key that the type lacks refuses the load.
	Settings Settings
	// Refused holds the effects of the job's previous decision that the API server refused.
	Refused []Refusal
	host    Host
}

// NoSettings is for a plugin that takes none.
type NoSettings struct{}

// Get reads one object, or nil if there is none. The namespace is empty for a kind that has none.
func Get[T, Settings any](cx *Context[Settings], kind Kind, namespace, name string) (*T, error) {
	return decodeIfPresent[T](cx.host.Get(kind, namespace, name), kind.Kind)
}

// List reads objects, sorted by namespace and name.
func List[T, Settings any](cx *Context[Settings], query Query) ([]T, error) {
	return decodeEach[T](cx.host.List(query), query.Kind.Kind)
}

// Now is constant within a call. The passing of time wakes nobody: ask for that with [Decision.WakeBy] or an Until.
func (cx *Context[Settings]) Now() time.Time { return cx.host.Now() }

// Progress is the job's rollout, or nil until it has one.
func (cx *Context[Settings]) Progress() (*Progress, error) {
	return decodeIfPresent[Progress](cx.host.Progress(), "the progress")
}

// IsServedAs reports whether serveAs has moved the plugin's kinds to another API group.
func (cx *Context[Settings]) IsServedAs() bool { return cx.host.IsServedAs() }

// Sources lists those that the operator has configured, by name.
func (cx *Context[Settings]) Sources() []Source { return cx.host.Sources() }

// Fetch gives the latest reply to a request. It never waits: the host fetches in the background.
func (cx *Context[Settings]) Fetch(request Request) Reply { return cx.host.Fetch(request) }

// Logf writes a line for phasegate plugin logs.
func (cx *Context[Settings]) Logf(level Level, format string, arguments ...any) {
	cx.host.Log(level, fmt.Sprintf(format, arguments...))
}

func decodeIfPresent[T any](text []byte, what string) (*T, error) {
	if text == nil {
		return nil, nil
	}
	value := new(T)
	if err := decode(text, what, value); err != nil {
		return nil, err
	}
	return value, nil
}

func decodeEach[T any](texts [][]byte, what string) ([]T, error) {
	values := make([]T, len(texts))
	for index, text := range texts {
		if err := decode(text, what, &values[index]); err != nil {
			return nil, err
		}
	}
	return values, nil
}
