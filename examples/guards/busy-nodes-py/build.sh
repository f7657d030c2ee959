#!/bin/sh
# Installs the tools into .venv, checks guard.py, and writes plugin.wasm.
set -eu
cd "$(dirname "$0")"
[ -d .venv ] || python3 -m venv .venv
. .venv/bin/activate
pip install --quiet --requirement requirements.txt

rm -rf bindings
componentize-py --wit-path ../../../wit/0.1.0 --world guard bindings bindings
ruff check guard.py
ruff format --check guard.py
mypy guard.py
componentize-py --wit-path ../../../wit/0.1.0 --world guard componentize --stub-wasi guard --output plugin.wasm
