// Command generate reads the contract's JSON schema on its standard input, and prints the SDK's types.
//
// The usual generators make each of the contract's unions an interface{}. Here a union is a struct with one field for
// each choice, as in Kubernetes' own types. A shape that has no rule here is an error.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/format"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var initialisms = map[string]string{"apiVersion": "APIVersion", "uid": "UID"}

// rustLink matches a link in a doc comment of the Rust types, which the descriptions are.
var rustLink = regexp.MustCompile("\\[`(\\w+)`\\]")

type schema struct {
	Ref                  string             `json:"$ref"`
	Defs                 map[string]*schema `json:"$defs"`
	Description          string
	Type                 any
	Format               string
	Default              any
	Const                string
	Enum                 []string
	Items                *schema
	Properties           map[string]*schema
	AdditionalProperties *schema
	Required             []string
	OneOf, AnyOf         []*schema
	isFalse              bool
}

// UnmarshalJSON also takes the schemas true and false.
func (s *schema) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		s.isFalse = string(text) == "false"
		return nil
	}
	type plain schema
	return json.Unmarshal(text, (*plain)(s))
}

// keys lists the required properties first.
func (s *schema) keys() []string {
	isRequired := func(key string) bool { return slices.Contains(s.Required, key) }
	return slices.Concat(s.Required, slices.DeleteFunc(slices.Sorted(maps.Keys(s.Properties)), isRequired))
}

// words lists the strings of an enum or a constant.
func (s *schema) words() []string {
	if s.Const != "" {
		return []string{s.Const}
	}
	return s.Enum
}

// tag is the property that tells this choice from the others of its union, if it has one.
func (s *schema) tag() string {
	for _, key := range s.keys() {
		if s.Properties[key].Const != "" {
			return key
		}
	}
	return ""
}

type generator struct {
	defs map[string]*schema
	// declarations are by the name of their type.
	declarations map[string]string
}

func main() {
	var root schema
	if err := json.NewDecoder(os.Stdin).Decode(&root); err != nil {
		log.Fatal(err)
	}
	g := generator{defs: root.Defs, declarations: map[string]string{}}
	for name, definition := range maps.Clone(root.Defs) {
		g.declare(name, definition)
	}
	source := "// Code generated from contract.schema.json by generate.sh. DO NOT EDIT.\n\n" +
		"package sdk\n\nimport (\n\"encoding/json\"\n\"time\"\n)\n"
	for _, name := range slices.Sorted(maps.Keys(g.declarations)) {
		source += "\n" + g.declarations[name]
	}
	formatted, err := format.Source([]byte(source))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(formatted))
}

func (g *generator) declare(name string, s *schema) {
	var declaration string
	switch {
	case isScalar(s):
		declaration = scalar(name)
	case isEnum(s):
		declaration = enum(name, append([]*schema{s}, s.OneOf...))
	case s.OneOf == nil && s.Type == "object":
		declaration = fmt.Sprintf("type %s struct {\n%s}\n", name, g.fields(name, s))
	case s.OneOf != nil && s.OneOf[0].tag() != "":
		declaration = g.taggedUnion(name, s)
	case s.OneOf != nil:
		declaration = g.keyedUnion(name, s)
	default:
		log.Fatalf("%s has a shape that this generator does not know", name)
	}
	g.declarations[name] = comment(s.Description) + declaration
}

func isScalar(s *schema) bool {
	return fmt.Sprint(s.Type) == "[string number]"
}

func isEnum(s *schema) bool {
	hasFields := func(choice *schema) bool { return choice.words() == nil }
	return s.Enum != nil || s.OneOf != nil && !slices.ContainsFunc(s.OneOf, hasFields)
}

// scalar declares text that may also be written as a number.
func scalar(name string) string {
	return fmt.Sprintf(`// +kubebuilder:validation:Schemaless
		// +kubebuilder:pruning:PreserveUnknownFields
		type %[1]s string

		// UnmarshalJSON takes a string or a number.
		func (v *%[1]s) UnmarshalJSON(text []byte) error { return unmarshalScalar(text, (*string)(v)) }
		`, name)
}

func enum(name string, choices []*schema) string {
	var words []string
	var constants string
	for _, choice := range choices {
		for _, word := range choice.words() {
			if choice.Const != "" {
				constants += comment(choice.Description)
			}
			constants += fmt.Sprintf("%s%s %[1]s = %[3]q\n", name, exported(word), word)
			words = append(words, word)
		}
	}
	marker := "// +kubebuilder:validation:Enum=" + strings.Join(words, ";")
	return fmt.Sprintf("%s\ntype %s string\n\nconst (\n%s)\n", marker, name, constants)
}

// taggedUnion declares one struct with the tag and the fields of every choice.
func (g *generator) taggedUnion(name string, s *schema) string {
	tag := s.OneOf[0].tag()
	tagType := name + exported(tag)
	if strings.HasSuffix(name, exported(tag)) {
		tagType = name + "Name"
	}
	merged := &schema{Properties: map[string]*schema{tag: {Ref: tagType}}, Required: []string{tag}}
	maps.Copy(merged.Properties, s.Properties)
	var tags []*schema
	var cases string
	for _, choice := range s.OneOf {
		word := choice.Properties[tag].Const
		var takes []string
		var kept, values string
		for _, key := range slices.DeleteFunc(choice.keys(), func(key string) bool { return key == tag }) {
			property := choice.Properties[key]
			merged.Properties[key] = property
			takes = append(takes, exported(key))
			if property.Type == "string" && slices.Contains(choice.Required, key) {
				kept += fmt.Sprintf("%s string `json:%q`\n", exported(key), key)
				values += ", v." + exported(key)
			}
		}
		description := choice.Description
		if takes != nil {
			description = strings.TrimSpace(description + " It takes " + strings.Join(takes, ", ") + ".")
		}
		tags = append(tags, &schema{Const: word, Description: description})
		if kept != "" {
			cases += fmt.Sprintf("if v.%s == %s%s {\nreturn json.Marshal(struct {\nplain\n%s}{plain(v)%s})\n}\n",
				exported(tag), tagType, exported(word), kept, values)
		}
	}
	g.declarations[tagType] = enum(tagType, tags)
	g.defs[tagType] = &schema{OneOf: tags}
	declaration := fmt.Sprintf("type %s struct {\n%s}\n", name, g.fields(name, merged))
	if cases == "" {
		return declaration
	}
	return declaration + fmt.Sprintf(`
		// MarshalJSON writes the texts that the choice requires, even empty ones.
		func (v %[1]s) MarshalJSON() ([]byte, error) {
		type plain %[1]s
		%[2]sreturn json.Marshal(plain(v))
		}
		`, name, cases)
}

// keyedUnion declares a struct of which one field is set. A choice that is a bare word is a bool.
func (g *generator) keyedUnion(name string, s *schema) string {
	var fields, marshal, unmarshal string
	for _, choice := range s.OneOf {
		for _, word := range choice.words() {
			fields += comment(choice.Description) + exported(word) + " bool `json:\"-\"`\n"
			marshal += fmt.Sprintf("case v.%s:\nreturn []byte(`%q`), nil\n", exported(word), word)
			unmarshal += fmt.Sprintf("case `%q`:\n*v = %s{%s: true}\nreturn nil\n", word, name, exported(word))
		}
		for key, property := range choice.Properties {
			fields += comment(choice.Description) + g.field(name, key, &schema{AnyOf: []*schema{property}}, false)
		}
	}
	declaration := fmt.Sprintf("// Set one field.\ntype %s struct {\n%s}\n", name, fields)
	if marshal == "" {
		return declaration
	}
	return declaration + fmt.Sprintf(`
		// MarshalJSON writes a choice without a value as a bare word.
		func (v %[1]s) MarshalJSON() ([]byte, error) {
		switch {
		%[2]s}
		type plain %[1]s
		return json.Marshal(plain(v))
		}

		// UnmarshalJSON reads what MarshalJSON writes.
		func (v *%[1]s) UnmarshalJSON(text []byte) error {
		switch string(text) {
		%[3]s}
		type plain %[1]s
		return json.Unmarshal(text, (*plain)(v))
		}
		`, name, marshal, unmarshal)
}

func (g *generator) fields(owner string, s *schema) (fields string) {
	for _, key := range s.keys() {
		fields += comment(s.Properties[key].Description) + g.field(owner, key, s.Properties[key], slices.Contains(s.Required, key))
	}
	return fields
}

func (g *generator) field(owner, key string, s *schema, isRequired bool) string {
	goType := g.goType(owner+exported(key), s)
	var note string
	if s.Default == true {
		goType, note = "*bool", "// True unless it is set.\n"
	}
	// An empty default is a value to use, so it must differ from none.
	if owner == "OutputRef" && key == "default" {
		goType = "*string"
	}
	// A nil slice or map would be written as null, and the host's error about that would not name the key.
	if !isRequired || strings.HasPrefix(goType, "[]") || strings.HasPrefix(goType, "map[") {
		key += ",omitzero"
	}
	if isRequired && strings.Contains(key, ",") {
		note += "// +required\n"
	}
	return fmt.Sprintf("%s%s %s `json:%q`\n", note, exported(strings.TrimSuffix(key, ",omitzero")), goType, key)
}

// goType gives an object that has no name in the schema the name given.
func (g *generator) goType(name string, s *schema) string {
	if s.AnyOf != nil {
		goType := g.goType(name, s.AnyOf[0])
		// An empty struct says something else than an absent one.
		if def := g.defs[goType]; s.AnyOf[0].Properties != nil || def != nil && !isScalar(def) && !isEnum(def) {
			return "*" + goType
		}
		return goType
	}
	if s.Ref != "" {
		return strings.TrimPrefix(s.Ref, "#/$defs/")
	}
	jsonType, pointer := s.Type, ""
	if types, ok := s.Type.([]any); ok && types[1] == "null" {
		jsonType, pointer = types[0], "*"
	}
	switch {
	case jsonType == nil && s.OneOf == nil:
		return "any"
	case s.Format == "date-time":
		return "time.Time"
	case jsonType == "string":
		return "string"
	case jsonType == "boolean":
		return pointer + "bool"
	case jsonType == "integer":
		return pointer + "int"
	case jsonType == "number":
		return pointer + "float64"
	case jsonType == "array":
		return "[]" + g.goType(name, s.Items)
	case jsonType == "object" && s.AdditionalProperties != nil && !s.AdditionalProperties.isFalse:
		return "map[string]" + g.goType(name, s.AdditionalProperties)
	}
	g.declare(name, s)
	return name
}

func exported(key string) (name string) {
	for word := range strings.SplitSeq(key, "-") {
		name += cmp.Or(initialisms[word], strings.ToUpper(word[:1])+word[1:])
	}
	return name
}

func comment(text string) string {
	if text == "" {
		return ""
	}
	return "// " + strings.ReplaceAll(rustLink.ReplaceAllString(text, "[$1]"), "\n", "\n// ") + "\n"
}
