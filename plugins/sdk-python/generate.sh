#!/bin/sh
# Writes the contract's types from its schema. With --check, fails if they are stale.
set -eu
cd "$(dirname "$0")"
# shellcheck source=/dev/null
. ./tools.sh

file=sdk/phasegate/contract.py
types=$(python generate.py ../../schemas/contract.schema.json)
types=$(printf '%s\n' "$types" | ruff check --quiet --select I --fix --stdin-filename "$file" | ruff format --stdin-filename "$file")
if [ "${1:-}" != --check ]; then
    printf '%s\n' "$types" > "$file"
elif ! printf '%s\n' "$types" | diff -u "$file" -; then
    echo "$file is stale; run plugins/sdk-python/generate.sh" >&2
    exit 1
fi
