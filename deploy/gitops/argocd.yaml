# Health checks for Argo CD:
#
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd.yaml
#
# An application's health covers only what it tracks, so keep plugin-status.yaml beside each plugin.
data:
  resource.customizations.health.phasegate.dev_PluginStatus: |
    local version = (obj.metadata.annotations or {})["phasegate.dev/version"]
    local status = obj.status or {}
    if version == nil or version ~= status.observedVersion then
      return {status = "Progressing", message = "no host has answered for a ConfigMap with this phasegate.dev/version"}
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then
        return {status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message}
      end
    end
    return {status = "Progressing", message = "no host has loaded the plugin yet"}
  resource.customizations.health.operations.kubeedge.io_NodeUpgradeJob: &job |
    ---@type table<string, string>
    local final = {
      Completed = "Healthy", Succeeded = "Healthy", Idle = "Healthy", Complete = "Healthy",
      Failure = "Degraded", Failed = "Degraded", JobFailed = "Degraded", Cancelled = "Degraded", ApprovalReject = "Degraded",
    }
    local status = obj.status or {}
    local annotations = obj.metadata.annotations or {}
    if annotations["phasegate.dev/unapplied-edit"] ~= nil then
      return {status = "Degraded", message = annotations["phasegate.dev/unapplied-edit"]}
    end
    local observed = annotations["phasegate.dev/observed-generation"] or status.observedGeneration
    if observed ~= nil and tonumber(observed) ~= obj.metadata.generation then
      return {status = "Progressing", message = "no host has seen the latest edit"}
    end
    local phase = status.phase or status.progress or ""
    local message = status.reason or status.message
    -- A Plan has no phase but the reason of this condition.
    for _, condition in ipairs(status.conditions or {}) do
      if phase == "" and condition.type == "Complete" then
        phase, message = condition.reason or "", condition.message
      end
    end
    return {status = final[phase] or "Progressing", message = message or phase}
  resource.customizations.health.operations.kubeedge.io_ImagePrePullJob: *job
  resource.customizations.health.operations.kubeedge.io_ConfigUpdateJob: *job
  resource.customizations.health.kuscia.secretflow_KusciaJob: *job
  resource.customizations.health.kuscia.secretflow_KusciaTask: *job
  resource.customizations.health.apps.kusionstack.io_OperationJob: *job
  resource.customizations.health.fleet.phasegate.dev_NodeRebootJob: *job
  resource.customizations.health.fleet.phasegate.dev_NodeCommandJob: *job
  resource.customizations.health.fleet.phasegate.dev_Campaign: *job
  resource.customizations.health.upgrade.cattle.io_Plan: *job
