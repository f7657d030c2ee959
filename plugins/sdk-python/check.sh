#!/bin/sh
# Checks the Python SDK: its generated types, format, lints, types and tests.
set -eu
cd "$(dirname "$0")"
# shellcheck source=/dev/null
. ./tools.sh

./generate.sh --check
ruff format --check
ruff check
rm -rf .bindings
componentize-py --quiet --wit-path ../../wit/0.2.0 --world node-job bindings .bindings
mypy
pytest --quiet
