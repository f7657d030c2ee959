# Installing in a cluster, and shipping through a registry. There is no kubelet, so no pod starts.
set -e
export DOCKER_CONFIG=$PWD/docker COSIGN_PASSWORD='' HELM_CACHE_HOME=$PWD/helm HELM_CONFIG_HOME=$PWD/helm
export PASSWORD=unchecked

# The registry speaks plain HTTP.
oras() {
  case $* in
    cp*) command oras "$@" --to-plain-http ;;
    *--oci-layout*) command oras "$@" ;;
    *) command oras "$@" --plain-http ;;
  esac
}

# With these two files, cosign needs no network.
cosign() {
  [ "$1" != sign-blob ] || set -- "$@" --yes --signing-config offline.json --trusted-root root.json
  command cosign "$@"
}

phasegate dev registry --listen 127.0.0.1:0 &
start_cluster
eventually 127.0.0.1 cat registry.out
registry=$(cat registry.out)
server=$(kubectl config view -o jsonpath='{.clusters[0].cluster.server}')

# operations.md. A small artifact stands in for each image of `cargo xtask dist`.
mkdir -p target/dist
oras push --oci-layout layout:0.2.0 guard.wasm
for name in phasegate phasegate-agent; do tar -cf target/dist/$name-0.2.0-linux-x86_64.oci.tar -C layout oci-layout index.json blobs; done
oras cp --from-oci-layout target/dist/phasegate-0.2.0-linux-x86_64.oci.tar:0.2.0 "$registry"/phasegate:0.2.0
oras cp --from-oci-layout target/dist/phasegate-agent-0.2.0-linux-x86_64.oci.tar:0.2.0 "$registry"/phasegate-agent:0.2.0
oras repo tags "$registry"/phasegate-agent | shows 0.2.0

# The chart's hook is a pod, so Helm would wait for it in vain.
images() { kubectl get deployments,daemonsets -n phasegate-system -o jsonpath='{..image}'; }
helm() { command helm "$@" --no-hooks; }
yaml_block operations.md 1 | sed "s/registry.example.com/$registry/" > values.yaml
phasegate install --plugins all --chart ./chart
helm install phasegate ./chart -n phasegate-system --create-namespace -f values.yaml
images | shows "$registry/phasegate:0.2.0" "$registry/phasegate-agent:0.2.0"
phasegate uninstall
helm uninstall phasegate -n phasegate-system

phasegate install --plugins all,node-reboot=bundled-node-reboot
phasegate install --plugins all --image "$registry"/phasegate:0.2.0 \
  --agent-image "$registry"/phasegate-agent:0.2.0
phasegate plugin list | shows node-upgrade bundled-node-reboot

# upgrading.md
phasegate install --plugins all --image "$registry"/phasegate:next \
  --agent-image "$registry"/phasegate-agent:next
images | shows "$registry/phasegate:next" "$registry/phasegate-agent:next"

# operations.md
add_nodes edge-1 edge-7
phasegate agent enroll edge-7 --server "$server"
kubectl label node edge-7 phasegate.dev/no-agent-pod=true
kubectl auth whoami --kubeconfig edge-7/kubeconfig | shows phasegate-agent edge-7
mkdir -p etc/default etc/phasegate
echo 'AGENT_FLAGS=--profile edgecore' > "$PWD"/etc/default/phasegate-agent

# agent.md. The agent gets no task, and all its paths lie in this folder.
phasegate agent enroll edge-1 --server "$server"
mv edge-1 etc/phasegate/identity
echo "{stateDir: $PWD/state, actionsDir: $PWD/actions, criSocket: $PWD/no-runtime.sock}" > agent.yaml
phasegate-agent() { exec "$AGENT" "$@" --config agent.yaml > agent.log 2>&1; }
phasegate-agent --node edge-1 --profile edgecore --kubeconfig "$PWD"/etc/phasegate/identity/kubeconfig &
eventually version kubectl get noderecord edge-1 -o jsonpath='{.spec.agent}'

# plugin-shipping.md. The host needs none of the kinds. The registry speaks plain HTTP, and asks for no login.
kubectl delete configmaps -n phasegate-system -l phasegate.dev/plugin=true
phasegate run &
project freeze
cd freeze
cp ../large.wasm plugin.wasm
kubectl -n phasegate-system create secret docker-registry pull \
  --docker-server "$registry" --docker-username reader --docker-password "$PASSWORD"
(
phasegate() { command phasegate "$@" --yes --plain-http; }
phasegate plugin push --registry "$registry"/team --pull-secret pull | shows 'plugin freeze is Ready'
)
phasegate plugin config freeze | shows "$registry/team/freeze@sha256:" 'pullSecret: pull'
oras push "$registry"/freeze:1 plugin.wasm:application/wasm

cp ../guard.wasm plugin.wasm
cosign generate-key-pair
cosign signing-config create --out offline.json
cosign trusted-root create --out root.json
cosign sign-blob --key cosign.key --bundle plugin.wasm.sig plugin.wasm
phasegate plugin push
kubectl -n phasegate-system create configmap phasegate-signing-keys --from-file=cosign.pub
exits 1 phasegate plugin push ../guard.wasm --name unsigned 2>&1 | shows sign
phasegate plugin push | shows 'plugin freeze is Ready'
