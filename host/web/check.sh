#!/bin/sh
# Checks the page's format, lints and types. It needs npm, which neither building nor running Phasegate does.
set -eu
cd "$(dirname "$0")"

npm install --ignore-scripts --no-audit --no-fund --include=dev --loglevel=error
PATH=$PWD/node_modules/.bin:$PATH
biome check --error-on-warnings
tsc
