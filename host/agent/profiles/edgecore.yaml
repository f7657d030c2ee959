# KubeEdge's edgecore, as `keadm join` installs it.
binary: /usr/local/bin/edgecore
config: /etc/kubeedge/config/edgecore.yaml
databases: [/var/lib/kubeedge/edgecore.db]
stop: [systemctl, stop, edgecore]
restart: [systemctl, restart, edgecore]
pid: [systemctl, show, --property=MainPID, --value, edgecore]
# There is no `version` command: `edgecore --version` starts a second edgecore.
versionKey: edgecoreVersion
versionInNodeAfter: -kubeedge-
# The unit stays active when edgecore is cut off from the cloud, so only the Lease shows that it works.
health: [systemctl, is-active, edgecore]
renewsLease: true
# An edgecore whose first connection fails waits 30 s for its second.
healthTimeout: 90s
knownKeys:
  printedBy: [/usr/local/bin/edgecore, --defaultconfig]
  # The keys that it may leave out there, because they are empty by default. As of KubeEdge's commit 16cd854.
  also:
    featureGates: {"*": ~}
    modules:
      serviceBus: {tlsCertFile: ~, tlsPrivateKeyFile: ~}
      edged:
        customInterfaceName: ~
        experimentalMounterPath: ~
        experimentalNodeAllocatableIgnoreEvictionThreshold: ~
        nodeIP: ~
        nodeLabels: {"*": ~}
        runtimeCgroups: ~
        seccompDefault: ~
        windowsPriorityClass: ~
        windowsService: ~
        tailoredKubeletConfig:
          allowedUnsafeSysctls: ~
          cgroupRoot: ~
          clusterDNS: ~
          cpuManagerPolicyOptions: {"*": ~}
          crashLoopBackOff: {maxContainerRestartPeriod: ~}
          enableContentionProfiling: ~
          enableSystemLogQuery: ~
          evictionHard: {"*": ~}
          evictionMaxPodGracePeriod: ~
          evictionMinimumReclaim: {"*": ~}
          evictionSoft: {"*": ~}
          evictionSoftGracePeriod: {"*": ~}
          featureGates: {"*": ~}
          kernelMemcgNotification: ~
          kubeReserved: {"*": ~}
          kubeReservedCgroup: ~
          kubeletCgroups: ~
          logging:
            options: {json: {splitStream: ~}, text: {splitStream: ~}}
            vmodule: [{filePattern: ~, verbosity: ~}]
          maxParallelImagePulls: ~
          memorySwap: {swapBehavior: ~}
          podCIDR: ~
          podsPerCore: ~
          protectKernelDefaults: ~
          qosReserved: {"*": ~}
          registerWithTaints: [{effect: ~, key: ~, timeAdded: ~, value: ~}]
          reservedMemory: [{limits: {"*": ~}, numaNode: ~}]
          reservedSystemCPUs: ~
          showHiddenMetricsForVersion: ~
          shutdownGracePeriodByPodPriority: [{priority: ~, shutdownGracePeriodSeconds: ~}]
          singleProcessOOMKill: ~
          systemCgroups: ~
          systemReserved: {"*": ~}
          systemReservedCgroup: ~
          topologyManagerPolicyOptions: {"*": ~}
