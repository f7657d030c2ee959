grants:
  # Only the commands that a node's own agent configuration offers. By default that is none.
  actions: [phasegate/command]
  # Scripts need both an image and, to reach into the node, privilege. The second is root on every node.
  # podImages: ["docker.io/library/busybox:*"]
  # privilegedPods: true
settings:
  # Whether a job with a privileged script may say `disruptive: false`, and so pass the node lock and the zone limits.
  allowPrivilegedQueries: false
