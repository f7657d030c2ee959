package crd

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"go/ast"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

const (
	preserveUnknown = "x-kubernetes-preserve-unknown-fields"
	intOrString     = "x-kubernetes-int-or-string"
)

type deriver struct {
	sources sources
	// open holds the types whose schemas are being made, to notice one that contains itself.
	open map[reflect.Type]bool
}

// place is where a type is used: its path in the object, and how the source writes it, if that is known.
type place struct {
	path string
	file *file
	expr ast.Expr
}

// inner is the place of a pointer's target, a list's items or a map's values.
func (p place) inner(suffix string) place {
	inner := place{path: p.path + suffix, file: p.file}
	switch expr := p.expr.(type) {
	case *ast.StarExpr:
		inner.expr = expr.X
	case *ast.ArrayType:
		inner.expr = expr.Elt
	case *ast.MapType:
		inner.expr = expr.Value
	}
	return inner
}

// schema is that of a type, with the comments of every declaration through which the source reaches it.
func (d deriver) schema(t reflect.Type, at place) (object, error) {
	if d.open[t] {
		return nil, fmt.Errorf("%s: %s contains itself, which a CRD cannot say; mark the field with "+
			"+kubebuilder:validation:Schemaless and +kubebuilder:pruning:PreserveUnknownFields", at.path, t)
	}
	if t.Name() != "" {
		d.open[t] = true
		defer delete(d.open, t)
	}
	declarations, err := d.sources.trace(t, at.file, at.expr)
	if err != nil {
		return nil, err
	}
	var all []comments
	for _, declared := range declarations {
		all, at.file, at.expr = append(all, declared.comments), declared.file, declared.expr
	}
	slices.Reverse(all)
	return d.commented(func() (object, error) { return d.shape(t, at) }, all...)
}

// commented applies comments to a schema, the later over the earlier. One that replaces the schema spares making it.
func (deriver) commented(shape func() (object, error), all ...comments) (schema object, err error) {
	isReplaced := func(c comments) bool { return c.has("kubebuilder:validation:Schemaless") }
	if slices.ContainsFunc(all, isReplaced) {
		schema = object{}
	} else if schema, err = shape(); err != nil {
		return nil, err
	}
	for _, comments := range all {
		if comments.description != "" {
			schema["description"] = comments.description
		}
		for _, marker := range comments.ordered() {
			if err := applyToSchema(marker, schema); err != nil {
				return nil, marker.wrap(err)
			}
		}
	}
	return schema, nil
}

func (d deriver) shape(t reflect.Type, at place) (object, error) {
	if schema := ownEncoding(t); schema != nil {
		return schema, nil
	}
	switch kind := t.Kind(); kind {
	case reflect.Bool:
		return object{"type": "boolean"}, nil
	case reflect.String:
		return object{"type": "string"}, nil
	case reflect.Int, reflect.Int8, reflect.Int16:
		return object{"type": "integer"}, nil
	case reflect.Int32, reflect.Int64:
		return object{"type": "integer", "format": kind.String()}, nil
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return object{"type": "integer", "minimum": 0}, nil
	case reflect.Float32, reflect.Float64:
		return object{"type": "number"}, nil
	case reflect.Interface:
		return object{preserveUnknown: true}, nil
	case reflect.Pointer:
		return d.schema(t.Elem(), at.inner(""))
	case reflect.Slice, reflect.Array:
		if kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
			return object{"type": "string", "format": "byte"}, nil
		}
		items, err := d.schema(t.Elem(), at.inner("[]"))
		return object{"type": "array", "items": items}, err
	case reflect.Map:
		if t.Elem().Kind() == reflect.Interface {
			return object{"type": "object", preserveUnknown: true}, nil
		}
		values, err := d.schema(t.Elem(), at.inner(".*"))
		return object{"type": "object", "additionalProperties": values}, err
	case reflect.Struct:
		return d.structure(t, at)
	}
	return nil, fmt.Errorf("%s: %s cannot be JSON", at.path, t)
}

// ownEncoding is the schema of a type that writes or reads its own JSON, and nil for any other.
func ownEncoding(t reflect.Type) object {
	if t == reflect.TypeFor[time.Time]() {
		return object{"type": "string", "format": "date-time"}
	}
	switch value := reflect.New(t).Interface().(type) {
	// Kubernetes' own types, such as Quantity and Time, say what they are through these two.
	case interface{ OpenAPIV3OneOfTypes() []string }:
		return object{intOrString: true}
	case interface {
		OpenAPISchemaType() []string
		OpenAPISchemaFormat() string
	}:
		schema := object{"type": value.OpenAPISchemaType()[0]}
		if format := value.OpenAPISchemaFormat(); format != "" {
			schema["format"] = format
		}
		return schema
	case json.Marshaler:
		return object{preserveUnknown: true}
	case encoding.TextMarshaler:
		return object{"type": "string"}
	case json.Unmarshaler:
		// A struct may read itself only to fill in defaults, but one without fields stands for any value.
		if t.Kind() == reflect.Struct && t.NumField() == 0 {
			return object{preserveUnknown: true}
		}
	}
	return nil
}

func (d deriver) structure(t reflect.Type, at place) (object, error) {
	schema, properties, isRequired := object{"type": "object"}, object{}, map[string]bool{}
	for index := range t.NumField() {
		field := t.Field(index)
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		hasOption := func(option string) bool { return slices.Contains(strings.Split(options, ","), option) }
		isInline := field.Anonymous && name == "" && isStruct(field.Type)
		if tag == "-" || !field.IsExported() && !isInline {
			continue
		}
		if name == "" && !isInline {
			return nil, fmt.Errorf("%s: the field %s needs a name in a json tag", at.path, field.Name)
		}
		comments, expr := at.file.field(at.expr, index)
		inner := place{path: at.path + "." + cmp.Or(name, field.Name), file: at.file, expr: expr}
		property, err := d.commented(func() (object, error) {
			if hasOption("string") {
				return object{"type": "string"}, nil
			}
			return d.schema(field.Type, inner)
		}, comments)
		if err != nil {
			return nil, err
		}
		if isInline {
			inline(property, schema, properties, isRequired)
			continue
		}
		isOptional := hasOption("omitempty") || hasOption("omitzero") || comments.has("optional", "kubebuilder:validation:Optional")
		properties[name], isRequired[name] = property, !isOptional || comments.has("required", "kubebuilder:validation:Required")
	}
	if len(properties) > 0 {
		schema["properties"] = properties
	}
	maps.DeleteFunc(isRequired, func(_ string, required bool) bool { return !required })
	if len(isRequired) > 0 {
		schema["required"] = slices.Sorted(maps.Keys(isRequired))
	}
	return schema, nil
}

// inline adds an embedded struct's fields and rules to its owner's, whose own fields hide them.
func inline(embedded, schema, properties object, isRequired map[string]bool) {
	fields, _ := embedded["properties"].(object)
	required, _ := embedded["required"].([]string)
	for name, property := range fields {
		if properties[name] == nil {
			properties[name], isRequired[name] = property, slices.Contains(required, name)
		}
	}
	rules, _ := embedded[validations].([]object)
	for _, rule := range rules {
		addRule(schema, rule)
	}
	if embedded[preserveUnknown] == true {
		schema[preserveUnknown] = true
	}
}

func isStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct
}
