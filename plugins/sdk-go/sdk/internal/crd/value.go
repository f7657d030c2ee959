package crd

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// parseValue reads a marker's value as the type that the schema has: a word, a quoted text, a number, a list written
// a;b or {a,b}, or an object written {key: value}. JSON will do too.
func parseValue(text string, schema object) (any, error) {
	text = strings.TrimSpace(text)
	switch kind := typeOf(text, schema); kind {
	case "string":
		return unquote(text), nil
	case "array":
		items, _ := schema["items"].(object)
		values := []any{}
		for _, item := range listItems(text) {
			value, err := parseValue(item, items)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return values, nil
	case "object":
		return parseObject(text, schema)
	default:
		_, notInteger := strconv.ParseInt(text, 10, 64)
		if found := typeOf(text, nil); found != kind && (kind != "integer" || notInteger != nil) {
			return nil, fmt.Errorf("%q is not of the type %s", text, kind)
		}
		return json.RawMessage(text), nil
	}
}

// typeOf goes by the text itself where the schema has no type.
func typeOf(text string, schema object) string {
	if kind, isTyped := schema["type"].(string); isTyped {
		return kind
	}
	_, notNumber := strconv.ParseFloat(text, 64)
	isNoMember := func(item string) bool { return len(split(item, ':')) < 2 }
	switch {
	case text == "true" || text == "false":
		return "boolean"
	case notNumber == nil && json.Valid([]byte(text)):
		return "number"
	case isBracketed(text) && text[0] == '{' && !slices.ContainsFunc(listItems(text), isNoMember):
		return "object"
	case isBracketed(text):
		return "array"
	}
	return "string"
}

func parseObject(text string, schema object) (any, error) {
	values := object{}
	for _, member := range listItems(text) {
		parts := split(member, ':')
		if len(parts) < 2 {
			return nil, fmt.Errorf("%q is not an object; write it like {key: value}", text)
		}
		key := unquote(parts[0])
		properties, _ := schema["properties"].(object)
		own, isProperty := properties[key].(object)
		if !isProperty {
			own, _ = schema["additionalProperties"].(object)
		}
		value, err := parseValue(strings.Join(parts[1:], ":"), own)
		if err != nil {
			return nil, err
		}
		values[key] = value
	}
	return values, nil
}

func parseCount(text string) (any, error) {
	count, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return nil, fmt.Errorf("%q is not a count", text)
	}
	return count, nil
}

// parseArguments reads name=value,name=value and leaves the values as they are written.
func parseArguments(text string, required []string, optional ...string) (map[string]string, error) {
	arguments, known := map[string]string{}, slices.Concat(required, optional)
	for _, argument := range split(text, ',') {
		key, value, _ := strings.Cut(argument, "=")
		if key = strings.TrimSpace(key); !slices.Contains(known, key) {
			return nil, fmt.Errorf("it takes %s, and not %q", strings.Join(known, ", "), key)
		}
		arguments[key] = strings.TrimSpace(value)
	}
	for _, key := range required {
		if arguments[key] == "" {
			return nil, fmt.Errorf("it needs %s", key)
		}
	}
	return arguments, nil
}

func texts(text string) []string {
	items := listItems(text)
	for index, item := range items {
		items[index] = unquote(item)
	}
	return items
}

func listItems(text string) []string {
	text = strings.TrimSpace(text)
	if !isBracketed(text) {
		return split(text, ';')
	}
	if inside := strings.TrimSpace(text[1 : len(text)-1]); inside != "" {
		return split(inside, ',')
	}
	return nil
}

func isBracketed(text string) bool {
	return len(text) >= 2 && slices.Contains([]string{"{}", "[]"}, text[:1]+text[len(text)-1:])
}

// split cuts at each separator that is outside quotes and brackets.
func split(text string, separator byte) (parts []string) {
	start, depth := 0, 0
	for index := 0; index < len(text); index++ {
		switch c := text[index]; {
		case c == '"' || c == '`':
			if quoted, err := strconv.QuotedPrefix(text[index:]); err == nil {
				index += len(quoted) - 1
			}
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, text[start:index]), index+1
		}
	}
	return append(parts, text[start:])
}

func unquote(text string) string {
	text = strings.TrimSpace(text)
	if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return text
}
