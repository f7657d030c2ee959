// Package crd derives a kind's CustomResourceDefinition. Reflection gives the fields as encoding/json sees them, and the
// source gives their doc comments and kubebuilder markers. None of it is linked into a component.
package crd

import (
	"fmt"
	"reflect"
	"strings"
)

type object = map[string]any

// Derive gives the CRD of the kind whose objects have the type job, or nil if the kind has the marker +kubebuilder:skip.
// The kind's own markers are on the type that has its name, in the main package or in that of its spec.
func Derive(apiVersion, kind string, job reflect.Type) (map[string]any, error) {
	group, version, hasGroup := strings.Cut(apiVersion, "/")
	if !hasGroup || kind == "" {
		return nil, fmt.Errorf("the manifest's Job needs a Kind and an APIVersion such as example.com/v1, not %q", apiVersion)
	}
	d := deriver{sources: sources{}, open: map[reflect.Type]bool{}}
	root, err := d.findRoot(kind, job)
	if err != nil || root.has("kubebuilder:skip") {
		return nil, err
	}
	schema, err := d.rootSchema(job)
	if err != nil {
		return nil, err
	}
	if root.description != "" {
		schema["description"] = root.description
	}
	singular := strings.ToLower(kind)
	r := resource{scope: "Namespaced", names: object{"kind": kind, "singular": singular, "plural": plural(singular)}}
	for _, marker := range root.markers {
		if err := r.apply(marker, schema); err != nil {
			return nil, marker.wrap(err)
		}
	}
	if !r.hasAge {
		r.columns = append(r.columns, object{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"})
	}
	var versions []object
	for _, name := range append(r.otherVersions, version) {
		versions = append(versions, object{
			"name":                     name,
			"served":                   true,
			"storage":                  name == version,
			"subresources":             object{"status": object{}},
			"additionalPrinterColumns": r.columns,
			"schema":                   object{"openAPIV3Schema": schema},
		})
	}
	return object{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   object{"name": fmt.Sprintf("%s.%s", r.names["plural"], group)},
		"spec":       object{"group": group, "names": r.names, "scope": r.scope, "versions": versions},
	}, nil
}

func (d deriver) findRoot(kind string, job reflect.Type) (comments, error) {
	packages := []string{"main"}
	if spec, found := fieldNamed(job, "spec"); found {
		packages = append(packages, spec.Type.PkgPath())
	}
	for _, path := range packages {
		if declared, err := d.sources.find(path, kind); err != nil || declared != nil {
			return declared.commentsOrNone(), err
		}
	}
	return comments{}, fmt.Errorf("no type is named after the kind; declare type %s = sdk.Object[Spec, Status]", kind)
}

func (d deriver) rootSchema(job reflect.Type) (object, error) {
	properties := object{}
	for _, key := range []string{"spec", "status"} {
		field, found := fieldNamed(job, key)
		if !found {
			return nil, fmt.Errorf("the job's type %s has no field %s", job, key)
		}
		schema, err := d.schema(field.Type, place{path: key})
		if err != nil {
			return nil, err
		}
		properties[key] = schema
	}
	return object{"type": "object", "required": []string{"spec"}, "properties": properties}, nil
}

func fieldNamed(job reflect.Type, key string) (reflect.StructField, bool) {
	if job.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(job) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key {
				return field, true
			}
		}
	}
	return reflect.StructField{}, false
}

// resource is what the markers of a kind say beside its schema.
type resource struct {
	scope         string
	names         object
	columns       []object
	hasAge        bool
	otherVersions []string
}

func (r *resource) apply(m marker, schema object) error {
	switch m.name {
	case "kubebuilder:resource":
		return r.name(m.value)
	case "kubebuilder:printcolumn":
		return r.addColumn(m.value)
	case "phasegate:alsoServes":
		r.otherVersions = append(r.otherVersions, texts(m.value)...)
		return nil
	case "kubebuilder:subresource:status", "kubebuilder:storageversion":
		// Every kind has these.
		return nil
	}
	return applyToSchema(m, schema)
}

func (r *resource) name(text string) error {
	arguments, err := parseArguments(text, nil, "path", "singular", "shortName", "categories", "scope")
	for key, value := range arguments {
		switch key {
		case "path":
			r.names["plural"] = unquote(value)
		case "singular":
			r.names["singular"] = unquote(value)
		case "shortName":
			r.names["shortNames"] = texts(value)
		case "categories":
			r.names["categories"] = texts(value)
		case "scope":
			if r.scope = unquote(value); r.scope != "Cluster" && r.scope != "Namespaced" {
				return fmt.Errorf("the scope is Cluster or Namespaced, not %s", value)
			}
		}
	}
	return err
}

func (r *resource) addColumn(text string) error {
	arguments, err := parseArguments(text, []string{"name", "type", "JSONPath"}, "description", "format", "priority")
	if err != nil {
		return err
	}
	column := object{}
	for key, value := range arguments {
		switch key {
		case "JSONPath":
			column["jsonPath"] = unquote(value)
		case "priority":
			if column[key], err = parseCount(value); err != nil {
				return err
			}
		default:
			column[key] = unquote(value)
		}
	}
	r.columns, r.hasAge = append(r.columns, column), r.hasAge || column["name"] == "Age"
	return nil
}

func plural(singular string) string {
	endsIn := func(endings ...string) (found bool) {
		for _, ending := range endings {
			found = found || strings.HasSuffix(singular, ending)
		}
		return found
	}
	switch {
	case endsIn("s", "x", "z", "ch", "sh"):
		return singular + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		return strings.TrimSuffix(singular, "y") + "ies"
	}
	return singular + "s"
}
