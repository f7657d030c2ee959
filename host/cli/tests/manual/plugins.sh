# Writing rules, and testing and pushing plugins.
set -e
start_cluster
add_nodes edge-{0..1}
phasegate install --plugins node-upgrade,rules --no-workloads
phasegate run &
phasegate dev simulate &
serving node-upgrade rules

# guards/README.md
phasegate plugin config rules > rules.yaml
phasegate plugin push --name rules --config rules.yaml | shows 'is Ready'

# README.md
cat > house.yaml <<EOF
appliesTo: [NodeUpgradeJob]
settings:
  rules:
    - {name: allow-list, job: "job.spec.version in ['v1.22.0', 'v1.23.0']", message: this version has not been cleared}
EOF
exits 1 phasegate job plan -f examples/jobs/node-upgrade.yaml --guard rules --guard-config house.yaml | shows 'has not been cleared'
phasegate plugin push rules --config house.yaml | shows 'is Ready'
phasegate plugin push rules --config rules.yaml

# guards/change-freeze.md, as if the freeze had begun.
yaml_block guards/change-freeze.md 1 | sed -e '/from:/d' -e 's/2031/2131/' > freeze.yaml
phasegate plugin push change-freeze --config freeze.yaml
upgrade_job hotfix v1.20.1 | kubectl apply -f -
eventually 'year-end change freeze' phasegate job explain nodeupgradejob/hotfix
kubectl label nodeupgradejob hotfix example.com/emergency=true
phasegate job status nodeupgradejob/hotfix --watch
phasegate plugin remove change-freeze

# guards/README.md
cat > audit.yaml <<EOF
appliesTo: [NodeUpgradeJob]
settings:
  freezes: [{reason: annual audit, until: 2031-01-15T00:00:00Z}]
EOF
sed -i s/2031/2131/ audit.yaml
phasegate job plan -f examples/jobs/node-upgrade.yaml --guard change-freeze --guard-name audit --guard-config audit.yaml | shows 'annual audit'
phasegate plugin push change-freeze --name audit --config audit.yaml
kubectl apply -f examples/jobs/node-upgrade.yaml
eventually 'annual audit' phasegate job explain nodeupgradejob/to-v1-21

# guards/metric-gate.md. Nothing listens at the source's address, and a failed fetch holds the job.
yaml_block guards/metric-gate.md 1 | sed "s/prometheus.monitoring:9090/$ADDRESS/" > health.yaml
phasegate plugin push metric-gate --name health --config health.yaml
phasegate plugin remove audit
eventually 'check errors' phasegate job explain nodeupgradejob/to-v1-21
phasegate job explain nodeupgradejob/to-v1-21 --plugin health --record held.yaml
phasegate plugin test --plugin metric-gate held.yaml | shows 'ok   held.yaml'

# guards/rules.md
yaml_block guards/rules.md 1 > house-rules.yaml
exits 1 phasegate plugin diff rules --name house-rules --config house-rules.yaml | shows to-v1-21 'has not been cleared'

# guards/recipes.md
upgrade_job cleared v1.22.0 > job.yaml
kubectl delete nodeupgradejob to-v1-21
phasegate plugin remove health
phasegate job plan -f job.yaml --guard rules --guard-config house-rules.yaml | shows 'would run on 2 of 2 nodes'
phasegate plugin push rules --name house-rules --config house-rules.yaml | shows 'is Ready'

# README.md. The component of a bundled guard stands in for the one that Rust would build.
phasegate plugin new my-rule --guard && cd my-rule
project .
phasegate plugin push | shows 'plugin my-rule is Ready'
cd ..

# plugin-testing.md
project my-guard
cd my-guard
mkdir -p more-cases house/cases
cp plugin.wasm guard.wasm
cp plugin.wasm new.wasm
echo '{appliesTo: ["*"], settings: {freezes: [{reason: incident}]}}' | tee strict.yaml > stricter.yaml
tee one.yaml more-cases/two.yaml < cases/basic.yaml > freeze.yaml
cp ../house.yaml house/rules.yaml
echo '{job: {spec: {version: v1.22.0}}, expect: {rejection: null}}' > house/cases/cleared.yaml
phasegate plugin test | shows 'ok   cases/basic.yaml'
phasegate plugin test --plugin guard.wasm --config strict.yaml one.yaml more-cases/ | shows one.yaml two.yaml
phasegate plugin test --plugin change-freeze freeze.yaml | shows 'ok   freeze.yaml'
phasegate plugin test --plugin rules --config house/rules.yaml | shows cleared.yaml
phasegate plugin inspect | shows guard
phasegate plugin inspect node-upgrade --mermaid | shows stateDiagram
phasegate plugin inspect node-upgrade --live -o json | shows '"NodeUpgradeJob"'

phasegate plugin push
upgrade_job edge-v2 v1.22.0 'waves: [{nodes: 1, approval: true}]' | kubectl apply -f -
eventually 'wave 1 has ended' phasegate job explain nodeupgradejob/edge-v2
phasegate plugin diff
phasegate plugin diff new.wasm --name my-guard
exits 1 phasegate plugin diff --name my-guard --config stricter.yaml | shows edge-v2 incident
phasegate plugin logs my-guard --job nodeupgradejob/edge-v2 --tail 20
phasegate job explain nodeupgradejob/edge-v2 --record cases/surprise.yaml
phasegate plugin test --plugin node-upgrade cases/surprise.yaml | shows 'ok   cases/surprise.yaml'
cd ..

# plugin-shipping.md
project freeze
echo 'grants: {resources: [{apiVersion: v1, kind: Pod, verbs: [list], namespaces: [default]}]}' >> freeze/config.yaml
phasegate plugin push ./freeze 2>&1 | shows '+ list Pod (v1) in default' 'plugin freeze is Ready'
phasegate plugin config freeze > config.yaml
diff config.yaml freeze/config.yaml
