package crdtest

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"phasegate.dev/sdk"
	"phasegate.dev/sdk/internal/crd"
)

func TestTypesCommentsAndMarkersBecomeAStructuralSchema(t *testing.T) {
	definition, err := crd.Derive("example.com/v1", "BackupPolicy", reflect.TypeFor[BackupPolicy]())
	if err != nil {
		t.Fatal(err)
	}
	spec := definition["spec"].(sdk.Map)
	versions := spec["versions"].([]sdk.Map)
	if len(versions) != 2 || versions[0]["name"] != "v1beta1" || versions[0]["storage"] != false {
		t.Fatalf("the versions are %v", versions)
	}
	spec["versions"] = versions[1:]
	got, _ := json.MarshalIndent(definition, "", "  ")
	want, err := os.ReadFile("testdata/backuppolicies.json")
	if err != nil || !bytes.Equal(got, bytes.TrimSpace(want)) {
		t.Errorf("it differs from testdata/backuppolicies.json (%v):\n%s", err, got)
	}
}

func TestAKindWhoseCRDComesFromElsewhereGetsNone(t *testing.T) {
	if definition, err := crd.Derive("example.com/v1", "Foreign", reflect.TypeFor[Foreign]()); definition != nil || err != nil {
		t.Errorf("got %v, %v", definition, err)
	}
}

func TestWhatACRDCannotSayIsRefusedWithItsPlace(t *testing.T) {
	for want, job := range map[string]reflect.Type{
		"+kubebuilder:validation:Minimun: this marker is not supported": reflect.TypeFor[sdk.Object[Misspelt, Status]](),
		"it applies to the type integer or number, not string":          reflect.TypeFor[sdk.Object[Misplaced, Status]](),
		`+kubebuilder:default: "1.5" is not of the type integer`:        reflect.TypeFor[sdk.Object[BadDefault, Status]](),
		"spec.a[]: crdtest.Recursive contains itself":                   reflect.TypeFor[sdk.Object[Recursive, Status]](),
		"spec: the field A needs a name in a json tag":                  reflect.TypeFor[sdk.Object[Untagged, Status]](),
		"spec.a: chan int cannot be JSON":                               reflect.TypeFor[sdk.Object[Channel, Status]](),
	} {
		_, err := crd.Derive("example.com/v1", "BackupPolicy", job)
		if err == nil || !strings.Contains(err.Error(), want) || strings.HasPrefix(want, "+") && !strings.Contains(err.Error(), "kinds.go:") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := crd.Derive("example.com/v1", "Unnamed", reflect.TypeFor[BackupPolicy]())
	if err == nil || !strings.Contains(err.Error(), "declare type Unnamed") {
		t.Errorf("got %v", err)
	}
}
