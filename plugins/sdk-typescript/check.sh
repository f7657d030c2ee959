#!/bin/sh
# Checks the TypeScript SDK: generated types, format, lints, types and tests. It needs Node.js 20.6 or later, and npm.
set -eu
cd "$(dirname "$0")"

./generate.sh --check
PATH=$PWD/node_modules/.bin:$PATH
biome check --error-on-warnings
tsc
tsx --test test/*.test.ts
