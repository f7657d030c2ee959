# The bundled kinds, and the webhook. There is no kubelet, so no pod starts.
set -e
start_cluster
add_nodes edge-{0..2}

# admission.md. The host runs outside the cluster, so the second installation is the one that answers.
phasegate install --plugins node-upgrade --webhook
phasegate install --plugins all --no-workloads --webhook-url https://"$ADDRESS"
phasegate run --webhook-listen "$ADDRESS" &
phasegate dev simulate &
upgrade_job invalid latest > invalid.yaml
eventually denied kubectl apply --dry-run=server -f invalid.yaml
{
exits 1 kubectl apply --dry-run=server -f - <<EOT
apiVersion: operations.kubeedge.io/v1alpha2
kind: NodeUpgradeJob
metadata: {name: to-latest}
spec: {version: latest, nodeNames: [edge-0]}
EOT
} 2>&1 | shows 'admission webhook "node-upgrade.phasegate.dev" denied the request' 'invalid version latest'

# kinds/node-command.md
kubectl label node edge-0 edge-1 phasegate.dev/simulate-output.kernel=6.1.0
kubectl label node edge-2 phasegate.dev/simulate-output.kernel=6.6.2 phasegate.dev/simulate-exit-code.patch=100
phasegate install --plugins node-command
kubectl apply -f examples/jobs/node-query.yaml
kubectl wait nodecommandjob/kernels --for=jsonpath='{.status.phase}'=Succeeded --timeout=3m
phasegate job logs nodecommandjob/kernels --group | shows '2 nodes: Succeeded' '| 6.1.0' '1 node: Succeeded' '| 6.6.2'

# jobs.md
sed 's/kernels\?/patch/' examples/jobs/node-query.yaml | kubectl apply -f -
phasegate job status nodecommandjob/patch --watch
phasegate job logs nodecommandjob/patch --group | shows '2 nodes: Succeeded' 'Run: Failed, exit code 100'

# kinds/node-reboot.md, with a shorter health gate.
kubectl label node edge-0 edge-1 phasegate.dev/simulate-reboot-needed=true
phasegate install --plugins node-reboot
{ phasegate plugin config node-reboot && echo 'rollout: {healthGate: {stableFor: 1s}}'; } > quick.yaml
phasegate plugin push node-reboot --config quick.yaml
kubectl apply -f examples/jobs/node-reboot.yaml
phasegate job status noderebootjob/where-needed --watch
kubectl get noderebootjobs | tr -s ' ' | shows 'where-needed true Succeeded 3 2 0 1'

# kinds/campaign.md
yaml_block kinds/campaign.md 1 > campaign.yaml
phasegate install --plugins campaign,node-upgrade,node-reboot
phasegate plugin config campaign > config.yaml
cat >> config.yaml <<END
    - {apiVersion: operations.kubeedge.io/v1alpha2, kind: NodeUpgradeJob, verbs: [get, list, create, patch, delete]}
    - {apiVersion: fleet.phasegate.dev/v1alpha1, kind: NodeRebootJob, verbs: [get, list, create, patch, delete]}
END
phasegate plugin push --name campaign --config config.yaml
phasegate job plan -f campaign.yaml | shows 'would run on 3 of 3 nodes'
kubectl apply -f campaign.yaml
phasegate job status campaign/edge --watch | shows Idle

# kinds/kuscia-task.md
phasegate install --plugins kuscia-task
kubectl apply -f examples/jobs/kuscia-task.yaml
kubectl wait -n cross-domain kusciatask/roll-call --for=jsonpath='{.status.phase}' --timeout=3m
phasegate job status -n cross-domain kusciatask/roll-call | shows KusciaTask
eventually roll-call kubectl get pods -n bob

# kinds/kuscia-job.md
phasegate install --plugins kuscia-job,kuscia-task
phasegate plugin config kuscia-job | sed 's/enableWorkloadApprove: false/enableWorkloadApprove: true/' > approve.yaml
phasegate plugin push kuscia-job --config approve.yaml
kubectl apply -f examples/jobs/kuscia-job.yaml
train_is() { kubectl wait -n cross-domain kusciajob/train --for=jsonpath='{.status.phase}'="$1" --timeout=2m; }
kubectl wait -n cross-domain kusciajob/train --for=jsonpath='{.status.phase}' --timeout=3m
phasegate job status -n cross-domain kusciajob/train | shows KusciaJob
train_is AwaitingApproval
kubectl patch -n cross-domain kusciajob train --subresource status --type merge \
  -p '{"status": {"approveStatus": {"bob": "JobAccepted"}}}'
train_is Running
kubectl label -n cross-domain kusciajob train --overwrite kuscia.secretflow/job-stage=Suspend
train_is Suspended

# kinds/pod-replace.md. The example says what becomes of a name that no pod has.
phasegate install --plugins pod-replace
kubectl apply -f examples/jobs/pod-replace.yaml
kubectl wait operationjob/replace-web --for=jsonpath='{.status.progress}' --timeout=3m
phasegate job status operationjob/replace-web | shows OperationJob
eventually PodNotFound kubectl get operationjob/replace-web -o yaml

# kinds/upgrade-plan.md. No node is due, as none has the label kubernetes.io/hostname.
kubectl create namespace system-upgrade
kubectl label namespace system-upgrade pod-security.kubernetes.io/enforce=privileged
kubectl create serviceaccount system-upgrade -n system-upgrade
phasegate install --plugins upgrade-plan
kubectl apply -f examples/jobs/upgrade-plan.yaml
kubectl wait -n system-upgrade plan/k3s-agents --for=condition=Validated --timeout=3m
phasegate job status -n system-upgrade plan/k3s-agents --watch | shows Complete
add_timeout() { echo 'rollout: {timeout: 30m}' >> "$1"; }
EDITOR=add_timeout
phasegate plugin config upgrade-plan > config.yaml
$EDITOR config.yaml
phasegate plugin push upgrade-plan --config config.yaml | shows 'is Ready'
