# The host's image. Empty means localhost/phasegate:VERSION, the name that `cargo xtask dist` gives it.
image: ""
# The agent's small image. Empty means `image` if that is set, else localhost/phasegate-agent:VERSION.
agentImage: ""
imagePullSecrets: []

# The bundled plugins to install: [all], or names.
plugins: []
# By plugin: `settings`, `rollout` and `limits`, laid over its default config.yaml. To change a
# plugin's grants, leave it out of `plugins` and ship it with `phasegate plugin push`.
pluginConfig: {}

# `pod` and `container` are laid over the specs in manifests/. Maps merge, and lists replace.
host:
  enabled: true
  replicas: 2
  pod: {}
  container: {}
agent:
  enabled: true
  pod: {}
  container: {}
