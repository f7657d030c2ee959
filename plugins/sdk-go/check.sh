#!/usr/bin/env bash
# Checks the Go SDK: its generated types, its format, go vet, staticcheck and its tests. It needs Go 1.26 or later.
set -euo pipefail
cd "$(dirname "$0")"

staticcheck=v0.8.2
tools=${XDG_CACHE_HOME:-$HOME/.cache}/phasegate-ci/staticcheck-$staticcheck
[ -x "$tools/staticcheck" ] || GOBIN=$tools go install "honnef.co/go/tools/cmd/staticcheck@$staticcheck"

if ! ./generate.sh /dev/stdout | diff -u sdk/contract.go -; then
    echo "sdk/contract.go is stale; run plugins/sdk-go/generate.sh" >&2
    exit 1
fi

unformatted=$(gofmt -l .)
if [ -n "$unformatted" ]; then
    echo "run gofmt -w on: $unformatted" >&2
    exit 1
fi

for module in sdk generate crdtest probe; do
    (cd "$module" && go vet ./... && "$tools/staticcheck" ./... && go test ./...)
done
# The bindings are compiled only for Wasm. staticcheck does not know go:wasmexport, so to it they are all unused.
cd sdk
GOOS=wasip1 GOARCH=wasm go vet .
GOOS=wasip1 GOARCH=wasm "$tools/staticcheck" -tests=false -checks=inherit,-U1000 .
