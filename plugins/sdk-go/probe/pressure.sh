#!/usr/bin/env bash
# Prints a case in which the probe collects garbage all through one of the host's batches: 256 nodes of 10 kB.
# The argument is the number of the first node.
set -euo pipefail
first=${1:-0}

padded() {
    local padding
    printf -v padding '%*s' $((10000 / ${#1} + 1)) ''
    printf '"name": "%s", "annotations": {"padding": "%s"}' "$1" "${padding// /$1}"
}

echo "name: no text is harmed while the collector runs"
echo "job: {spec: {do: collect}}"
echo "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, $(padded one)}}]"
echo "nodes:"
for ((node = first; node < first + 256; node++)); do echo "  - metadata: {$(padded "edge-$node")}"; done
echo "expect:"
echo "  verdicts:"
for ((node = first; node < first + 256; node++)); do echo "    edge-$node: {skip: edge-$node}"; done
