# Trying Phasegate, and running a fleet with it.
set -e

# development.md
phasegate dev cluster --kubeconfig "$PWD"/dev.kubeconfig &
eventually dev.kubeconfig cat cluster.out
export KUBECONFIG="$PWD"/dev.kubeconfig
add_nodes edge-{0..3}

# README.md
phasegate install --plugins all --no-workloads
phasegate run &
host=$!
phasegate dev simulate &
kubectl apply -f examples/jobs/node-upgrade.yaml
kubectl wait nodeupgradejob/to-v1-21 --for=jsonpath='{.status.phase}' --timeout=3m
phasegate job status nodeupgradejob/to-v1-21 --watch | shows Completed
serving campaign config-update image-prepull kuscia-{job,task} node-{command,reboot} pod-replace
phasegate status | shows 'holds the Lease' '4 nodes'

# rollout-policy.md
kubectl get noderollouts | shows to-v1-21
rollout=$(kubectl get noderollouts -o jsonpath='{.items[0].metadata.name}')
kubectl wait noderollout/"$rollout" --for=condition=Complete --timeout=1h

# jobs.md
phasegate job revert nodeupgradejob/to-v1-21 | shows 'would run on 4 of 4 nodes' 'version: v1.21.0 -> v1.20.0' 'to-v1-21-revert created'
phasegate job status nodeupgradejob/to-v1-21-revert --watch

kubectl patch node edge-1 --subresource status -p '{"status": {"nodeInfo": {"kubeletVersion": "v1.31.0-kubeedge-v1.21.0"}}}'
make_unready() { kubectl patch node "$1" --subresource status -p '{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}'; }
make_unready edge-3
kubectl delete nodeupgradejobs --all
exits 1 phasegate job plan -f examples/jobs/node-upgrade.yaml | shows 'would run on 2 of 4 nodes' \
  'the node is already at version v1.21.0' '1 of 3 nodes are rejected, which exceeds the failure tolerance of 0.25'

# The job again. After its first wave, two nodes fail the health gate and then their rollback, which leaves them broken.
kubectl wait noderollouts --all --for=delete --timeout=2m
make_unready edge-2
kubectl label node edge-2 edge-3 phasegate.dev/simulate-fail=RollBack
upgrade_job to-v1-21 v1.21.0 'failureTolerance: 50%, unavailable: try, healthGate: {stableFor: 1s, timeout: 2s},
  waves: [{nodes: 1, concurrency: 1, approval: true}]' | kubectl apply -f -
eventually 'wave 1 has ended' phasegate job explain nodeupgradejob/to-v1-21

# fleet.md
exits 3 phasegate status | shows 'Needs a person (1)' 'phasegate job approve nodeupgradejob/to-v1-21'
phasegate job list | shows nodeupgradejob/to-v1-21
phasegate job list --needs-person --watch > watch.log &
eventually nodeupgradejob/to-v1-21 cat watch.log
kubectl label node edge-0 example.com/pool=lab
phasegate node list -l example.com/pool=lab | shows 'LAST RESULT' edge-0 '1 node'

# jobs.md
phasegate job set nodeupgradejob/to-v1-21 --concurrency 20 | shows 'the concurrency is 20'

# people.md
kubectl create clusterrolebinding on-call --clusterrole=phasegate-operator --group=on-call
kubectl create clusterrolebinding leads --clusterrole=phasegate-approver --group=leads
kubectl create rolebinding on-call -n phasegate-system --role=phasegate-viewer --group=on-call
eventually yes kubectl auth can-i patch noderollouts --as someone --as-group on-call
eventually yes kubectl auth can-i patch noderollouts --as someone --as-group leads
eventually yes kubectl auth can-i list configmaps -n phasegate-system --as someone --as-group on-call
phasegate job approve nodeupgradejob/to-v1-21 --reason "the canaries look fine"
phasegate job status nodeupgradejob/to-v1-21 | shows Steering 'approved wave 1: the canaries look fine'

# node-safety.md
exits 1 phasegate job status nodeupgradejob/to-v1-21 --watch
eventually '2 broken' phasegate node list
phasegate job status nodeupgradejob/to-v1-21 --node edge-2 | shows 'still broken'
kubectl get node edge-2 -o jsonpath='{.metadata.annotations.phasegate\.dev/broken}' | shows to-v1-21
phasegate node release edge-2

# jobs.md
phasegate job status nodeupgradejob/to-v1-21 --node edge-3 | shows edge-3
phasegate job set nodeupgradejob/to-v1-21 --release edge-3
[ -z "$(kubectl get nodes -o jsonpath='{.items[*].metadata.annotations.phasegate\.dev/broken}')" ]

# fleet.md
phasegate job list nodeupgradejob --state failed | shows nodeupgradejob/to-v1-21
phasegate node history edge-2 | shows 'v1.20.0 -> v1.21.0' Succeeded

# ui.md
phasegate ui &
eventually 'It acts as' cat ui.log
shows 'Open http://127.0.0.1:' '/#token=' < ui.log

# troubleshooting.md
upgrade_job to-v1-21 v1.22.0 'waves: [{nodes: 1, approval: true}]' | kubectl replace --force -f -
eventually 'wave 1 has ended' phasegate job explain nodeupgradejob/to-v1-21
kill "$host"
wait "$host"
phasegate job explain nodeupgradejob/to-v1-21 2>&1 | shows 'no host holds the Lease' 'It waits for a host.'
