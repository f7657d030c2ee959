#!/bin/sh
# Writes the contract's types from its schema. With --check, fails if they are stale instead.
set -eu
cd "$(dirname "$0")"
output=sdk/src/contract.ts

npm install --ignore-scripts --no-audit --no-fund --include=dev --loglevel=error >&2
PATH=$PWD/node_modules/.bin:$PATH
types=$(tsx generate.ts ../../schemas/contract.schema.json)
types=$(printf '%s\n' "$types" | biome format --stdin-file-path="$output")
if [ "${1:-}" != --check ]; then
    printf '%s\n' "$types" > "$output"
elif ! printf '%s\n' "$types" | diff -u "$output" -; then
    echo "$output is stale; run plugins/sdk-typescript/generate.sh" >&2
    exit 1
fi
