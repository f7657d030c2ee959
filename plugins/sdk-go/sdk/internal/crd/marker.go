package crd

import (
	"errors"
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

const validations = "x-kubernetes-validations"

// marker is a comment such as +kubebuilder:validation:Minimum=1.
type marker struct {
	name, value string
	position    token.Position
}

// withArguments are the markers whose value is a list of named arguments, after a colon.
var withArguments = []string{
	"kubebuilder:resource", "kubebuilder:printcolumn", "kubebuilder:validation:XValidation",
	"kubebuilder:validation:items:XValidation",
}

// ignored start the markers that say nothing about a schema, or that are read where the fields are listed.
var ignored = []string{
	"kubebuilder:object:", "kubebuilder:rbac:", "kubebuilder:scaffold:", "kubebuilder:validation:Optional",
	"kubebuilder:validation:Required", "kubebuilder:validation:Schemaless",
}

// keyword is what a marker sets in a schema.
type keyword struct {
	key   string
	parse func(text string, schema object) (any, error)
	// types are those that it can apply to, or nil for all.
	types []string
}

var (
	forNumbers = []string{"integer", "number"}
	forStrings = []string{"string"}
	forArrays  = []string{"array"}
	forObjects = []string{"object"}
)

var keywords = map[string]keyword{
	"default":             {"default", parseValue, nil},
	"kubebuilder:default": {"default", parseValue, nil},
	"kubebuilder:example": {"example", parseValue, nil},
	"nullable":            {"nullable", asFlag, nil},
	"listType":            {"x-kubernetes-list-type", asText, forArrays},
	"mapType":             {"x-kubernetes-map-type", asText, forObjects},
	"structType":          {"x-kubernetes-map-type", asText, forObjects},

	"kubebuilder:pruning:PreserveUnknownFields":     {preserveUnknown, asFlag, nil},
	"kubebuilder:validation:XPreserveUnknownFields": {preserveUnknown, asFlag, nil},
	"kubebuilder:validation:EmbeddedResource":       {"x-kubernetes-embedded-resource", asFlag, forObjects},

	"kubebuilder:validation:Enum":             {"enum", asEnum, nil},
	"kubebuilder:validation:Format":           {"format", asText, nil},
	"kubebuilder:validation:Minimum":          {"minimum", asNumber, forNumbers},
	"kubebuilder:validation:Maximum":          {"maximum", asNumber, forNumbers},
	"kubebuilder:validation:ExclusiveMinimum": {"exclusiveMinimum", asFlag, forNumbers},
	"kubebuilder:validation:ExclusiveMaximum": {"exclusiveMaximum", asFlag, forNumbers},
	"kubebuilder:validation:MultipleOf":       {"multipleOf", asNumber, forNumbers},
	"kubebuilder:validation:MinLength":        {"minLength", asCount, forStrings},
	"kubebuilder:validation:MaxLength":        {"maxLength", asCount, forStrings},
	"kubebuilder:validation:Pattern":          {"pattern", asPattern, forStrings},
	"kubebuilder:validation:MinItems":         {"minItems", asCount, forArrays},
	"kubebuilder:validation:MaxItems":         {"maxItems", asCount, forArrays},
	"kubebuilder:validation:MinProperties":    {"minProperties", asCount, forObjects},
	"kubebuilder:validation:MaxProperties":    {"maxProperties", asCount, forObjects},
}

func parseMarker(text string, position token.Position) marker {
	text = strings.TrimSpace(text)
	for _, name := range withArguments {
		if arguments, found := strings.CutPrefix(text, name+":"); found {
			return marker{name, arguments, position}
		}
	}
	name, value, _ := strings.Cut(text, "=")
	return marker{strings.TrimSuffix(name, ":"), strings.TrimSpace(value), position}
}

func (m marker) wrap(err error) error {
	return fmt.Errorf("%s:%d: +%s: %w", m.position.Filename, m.position.Line, m.name, err)
}

// applyToSchema refuses a kubebuilder marker that it does not know, so that no rule is silently lost. Other tools'
// markers are passed over.
func applyToSchema(m marker, schema object) (err error) {
	if keyword, isKnown := keywords[m.name]; isKnown {
		if own, isTyped := schema["type"].(string); isTyped && keyword.types != nil && !slices.Contains(keyword.types, own) {
			return fmt.Errorf("it applies to the type %s, not %s", strings.Join(keyword.types, " or "), own)
		}
		schema[keyword.key], err = keyword.parse(m.value, schema)
		return err
	}
	if rest, found := strings.CutPrefix(m.name, "kubebuilder:validation:items:"); found {
		items, isList := schema["items"].(object)
		if !isList {
			return errors.New("it applies to a slice")
		}
		return applyToSchema(marker{name: "kubebuilder:validation:" + rest, value: m.value}, items)
	}
	switch m.name {
	case "kubebuilder:validation:Type":
		return setType(schema, unquote(m.value))
	case "kubebuilder:validation:XIntOrString":
		clearShape(schema)
		schema[intOrString] = true
	case "kubebuilder:validation:XValidation":
		return parseRule(m.value, schema)
	case "listMapKey":
		keys, _ := schema["x-kubernetes-list-map-keys"].([]string)
		schema["x-kubernetes-list-map-keys"] = append(keys, unquote(m.value))
	default:
		isOurs := strings.HasPrefix(m.name, "kubebuilder:") || strings.HasPrefix(m.name, "phasegate:")
		if isOurs && !slices.ContainsFunc(ignored, func(start string) bool { return strings.HasPrefix(m.name, start) }) {
			return errors.New("this marker is not supported, or not here")
		}
	}
	return nil
}

func setType(schema object, name string) error {
	if !slices.Contains([]string{"string", "integer", "number", "boolean", "array", "object"}, name) {
		return fmt.Errorf("%q is not a type of JSON", name)
	}
	// An object that was kept whole stays so.
	if schema["type"] != name && (name != "object" || schema[preserveUnknown] == nil) {
		clearShape(schema)
	}
	schema["type"] = name
	return nil
}

func clearShape(schema object) {
	for _, key := range []string{"type", "format", "properties", "required", "items", "additionalProperties", preserveUnknown, intOrString} {
		delete(schema, key)
	}
}

func parseRule(text string, schema object) error {
	arguments, err := parseArguments(text, []string{"rule"}, "message", "messageExpression", "reason", "fieldPath", "optionalOldSelf")
	rule := object{}
	for key, value := range arguments {
		if rule[key] = unquote(value); key == "optionalOldSelf" {
			rule[key] = value == "true"
		}
	}
	addRule(schema, rule)
	return err
}

func addRule(schema, rule object) {
	rules, _ := schema[validations].([]object)
	schema[validations] = append(rules, rule)
}

func asText(text string, _ object) (any, error) { return unquote(text), nil }

func asCount(text string, _ object) (any, error) { return parseCount(text) }

func asNumber(text string, _ object) (any, error) { return parseValue(text, object{"type": "number"}) }

func asFlag(text string, _ object) (any, error) {
	if text == "" {
		return true, nil
	}
	return parseValue(text, object{"type": "boolean"})
}

func asPattern(text string, _ object) (any, error) {
	_, err := regexp.Compile(unquote(text))
	return unquote(text), err
}

func asEnum(text string, schema object) (any, error) {
	if schema["type"] == "array" {
		return nil, errors.New("for a slice's items, write +kubebuilder:validation:items:Enum")
	}
	return parseValue(text, object{"type": "array", "items": schema})
}
