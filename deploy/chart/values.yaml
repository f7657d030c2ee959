# The host's image. Empty means localhost/phasegate:VERSION, the name that `cargo xtask dist` gives it.
image: ""
# The agent's small image. Empty means `image` if that is set, else localhost/phasegate-agent:VERSION.
agentImage: ""
imagePullSecrets: []

# The bundled plugins to install: names, and `all` for every job kind. A guard is installed only by its name.
# PLUGIN=NAME installs one under another name, for when a plugin of your own has its name.
plugins: []
# By bundled name: `settings`, `rollout`, `limits`, `requires`, and a guard's `appliesTo`, `mode` and `sources`, laid
# over its default config.yaml. A guard holds nothing until it has settings. To change a
# plugin's grants, leave it out of `plugins` and ship it with `phasegate plugin push`.
pluginConfig: {}
# Under Argo CD and `helm template` the chart cannot see whose a plugin's CRD is, so it leaves alone any that
# exists. Set this if they are Phasegate's and should be upgraded, and not if KubeEdge, Kuscia or Kuperator own them.
overwriteCRDs: false

# Checks jobs as they are applied, with an admission webhook that the host serves.
webhook:
  enabled: false

# `pod` and `container` are laid over the specs in manifests/. Maps merge, and lists replace.
host:
  enabled: true
  replicas: 2
  pod: {}
  container: {}
agent:
  enabled: true
  # Each profile after the first gets a DaemonSet on the nodes labelled phasegate.dev/agent-profile=NAME.
  profiles: []
  pod: {}
  container: {}
