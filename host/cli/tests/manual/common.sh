# What the scripts beside this one share. ../all/manual.rs runs each after it, in a folder that holds only the
# component of a guard, as `guard.wasm` and, padded to over 1 MiB, as `large.wasm`. REPOSITORY names the checkout,
# AGENT the program `phasegate-agent`, and ADDRESS a free port on loopback.
#
# A command of the manual starts its line, or follows `exits CODE`, and may be followed by a pipe, a redirection or `&`.
set -eo pipefail
start=$PWD
ln -s "$REPOSITORY/examples" examples

# Servers take a free port and log to a file. They and `job list --watch` replace their shell, so that a kill reaches
# them, and must be started with `&`. Questions are answered with yes.
phasegate() {
  case "$1 $2" in
    'run '* | 'ui '*) exec phasegate "$@" --listen 127.0.0.1:0 > "$start/$1.log" 2>&1 ;;
    'dev '*) exec phasegate "$@" > "$start/$2.out" 2> "$start/$2.log" ;;
    'job list') if [[ $* == *--watch ]]; then exec phasegate "$@"; else command phasegate "$@"; fi ;;
    'plugin push' | 'job revert') command phasegate "$@" --yes ;;
    *) command phasegate "$@" ;;
  esac
}

# Fails unless its input has each of these texts.
shows() {
  local - printed words
  set +x
  printed=$(cat)
  echo "$printed"
  for words; do [[ $printed == *"$words"* ]] || { echo "not shown: $words" >&2 && return 1; }; done
}

# exits CODE COMMAND…
exits() {
  local code=0
  "${@:2}" || code=$?
  [ "$code" = "$1" ]
}

# eventually TEXT COMMAND…: repeats the command until it prints the text, for up to two minutes.
eventually() {
  local - printed deadline=$((SECONDS + 120))
  set +x
  until printed=$("${@:2}" 2>&1 || true) && [[ $printed == *"$1"* ]]; do
    ((SECONDS < deadline)) || { echo "$printed" >&2 && return 1; }
    sleep 0.2
  done
}

# yaml_block PAGE N: the page's Nth YAML block.
yaml_block() {
  awk -v wanted="$2" '/^```/ { inside = /^```yaml/ && ++seen == wanted; next } inside' "$REPOSITORY/docs/$1"
}

start_cluster() {
  export KUBECONFIG=$start/kubeconfig
  phasegate dev cluster --kubeconfig "$KUBECONFIG" &
  eventually "$KUBECONFIG" cat cluster.out
}

# add_nodes NAME…: simulated edge nodes at v1.20.0.
add_nodes() {
  local name
  for name; do
    cat <<EOF
---
apiVersion: v1
kind: Node
metadata:
  name: $name
  labels: {phasegate.dev/simulated: "true", node-role.kubernetes.io/edge: ""}
status:
  allocatable: {memory: 4Gi}
  conditions: [{type: Ready, status: "True"}]
  nodeInfo: {kubeletVersion: v1.31.0-kubeedge-v1.20.0}
EOF
  done | kubectl create -f -
}

# upgrade_job NAME VERSION [POLICY]: the manifest of a job for all edge nodes.
upgrade_job() {
  cat <<EOF
apiVersion: operations.kubeedge.io/v1alpha2
kind: NodeUpgradeJob
metadata:
  name: $1
  annotations: {phasegate.dev/rollout: "{$3}"}
spec: {version: $2, labelSelector: {}}
EOF
}

# serving PLUGIN…
serving() {
  local name
  for name; do
    eventually True kubectl get pluginstatus "$name" -n phasegate-system \
      -o jsonpath='{.status.conditions[?(@.type=="Ready")].status}'
  done
}

# project FOLDER: a guard's project as `plugin build` leaves it. It holds no job.
project() {
  mkdir -p "$1/cases"
  cp "$start/guard.wasm" "$1/plugin.wasm"
  cp "$REPOSITORY/plugins/guards/change-freeze/config.yaml" "$1"
  yaml_block plugin-testing.md 1 > "$1/cases/basic.yaml"
}
