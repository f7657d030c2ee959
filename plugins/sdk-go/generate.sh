#!/usr/bin/env bash
# Writes the contract's Go types from its schema. An argument names another file to write.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
types=$(go -C "$here/generate" run . < "$here/../../schemas/contract.schema.json")
printf '%s\n' "$types" > "${1:-$here/sdk/contract.go}"
