# The optional webhook that checks jobs as they are applied.
#
# RBAC cannot give a right to one field, so this policy holds the host to the caBundle. The API server exempts webhook
# configurations from webhooks, but not from policies. It comes before the roles, so that they are never in force alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: phasegate-webhook
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [validatingwebhookconfigurations]
  matchConditions:
    - name: from-the-host
      expression: request.userInfo.username == 'system:serviceaccount:${NAMESPACE}:phasegate'
  # Fields are compared by their keys, so that one which a later Kubernetes adds is covered too.
  variables:
    - name: old
      expression: dyn(oldObject).?webhooks.orValue([])
    - name: new
      expression: dyn(object).?webhooks.orValue([])
    - name: entries
      expression: >-
        variables.new.map(new, [new] + variables.old.filter(old, old.name == new.name))
    - name: metadata
      expression: "[dyn(object).metadata, dyn(oldObject).metadata]"
  validations:
    - expression: variables.new.map(entry, entry.name) == variables.old.map(entry, entry.name)
      message: the host may change only the caBundle, and may not add or remove a webhook
      reason: Forbidden
    - expression: >-
        variables.entries.all(pair, pair.all(one, pair.all(other,
        one.all(key, key == 'clientConfig' || (key in other && one[key] == other[key])) &&
        one.clientConfig.all(key, key == 'caBundle' ||
        (key in other.clientConfig && one.clientConfig[key] == other.clientConfig[key])))))
      message: the host may change only the caBundle of a webhook
      reason: Forbidden
    # An owner that does not exist would have the configuration deleted.
    - expression: >-
        variables.metadata.all(one, variables.metadata.all(other, one.all(key,
        key in ['generation', 'managedFields', 'resourceVersion'] || (key in other && one[key] == other[key]))))
      message: the host may change only the caBundle, and no metadata
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: phasegate-webhook
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  policyName: phasegate-webhook
  validationActions: [Deny]
---
# The API server cannot route to the headless Service that has the metrics. This one has a cluster IP, and only ready
# replicas behind it, standbys among them.
apiVersion: v1
kind: Service
metadata:
  name: phasegate-webhook
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  selector: {app.kubernetes.io/name: phasegate}
  ports:
    - {name: https, port: 443, targetPort: 8443}
---
# The one entry is a pattern. Each plugin that owns a kind gets a copy, with its name and its rules. Helm and kubectl
# merge entries by name, so they keep those of plugins that were pushed later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: phasegate-webhook
  labels: {app.kubernetes.io/part-of: phasegate}
webhooks:
  - clientConfig:
      service: {name: phasegate-webhook, namespace: "${NAMESPACE}", port: 443}
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: None
    timeoutSeconds: 5
    matchConditions:
      - name: not-from-the-host
        expression: request.userInfo.username != 'system:serviceaccount:${NAMESPACE}:phasegate'
      - name: created-or-edited
        expression: >-
          request.operation == 'CREATE' || (!has(object.metadata.deletionTimestamp) &&
          object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
          (object.?spec.orValue({}) != oldObject.?spec.orValue({}) ||
          object.metadata.?annotations[?'phasegate.dev/rollout'].orValue('') !=
          oldObject.metadata.?annotations[?'phasegate.dev/rollout'].orValue('')))
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate-webhook
  labels: {app.kubernetes.io/part-of: phasegate}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [phasegate-webhook]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: phasegate-webhook
  labels: {app.kubernetes.io/part-of: phasegate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: phasegate-webhook}
subjects:
  - {kind: ServiceAccount, name: phasegate, namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: phasegate-webhook
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
rules:
  # The host makes the Secret by a server-side apply, which is the only create that RBAC can hold to a name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [phasegate-webhook-tls]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: phasegate-webhook
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: phasegate-webhook}
subjects:
  - {kind: ServiceAccount, name: phasegate, namespace: "${NAMESPACE}"}
