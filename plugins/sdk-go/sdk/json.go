package sdk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

func decode(text []byte, what string, into any) error {
	return unreadable(what, json.Unmarshal(prune(text, reflect.TypeOf(into)), into))
}

// decodeSettings refuses unknown keys, so that a typo refuses the load.
func decodeSettings(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return unreadable("the settings", decoder.Decode(into))
}

// unreadable words an error for the job's user, who does not know the plugin's Go types.
func unreadable(what string, err error) error {
	if err == nil {
		return nil
	}
	cause := strings.TrimPrefix(err.Error(), "json: ")
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		cause = "expected " + expectation(mismatch.Type) + ", found " + mismatch.Value
		if mismatch.Field != "" {
			cause += ", at " + mismatch.Field
		}
	}
	return errors.New("cannot read " + what + ": " + cause)
}

func expectation(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Struct, reflect.Map:
		return "object"
	case reflect.Slice, reflect.Array:
		return "array"
	default:
		return goType.Kind().String()
	}
}

// snapshot keeps a value as it is now, whatever its author does with it later.
func snapshot(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Errorf("cannot write JSON: %w", err))
	}
	return text
}

// unmarshalScalar takes a string or a number, because YAML users quote numbers or not at will.
func unmarshalScalar(text []byte, into *string) error {
	if len(text) > 0 && '0' <= text[0] && text[0] <= '9' {
		*into = string(text)
		return nil
	}
	return json.Unmarshal(text, into)
}

// Ptr is for the optional fields whose zero value means something, such as [Drain.Force].
func Ptr[T any](value T) *T { return &value }
