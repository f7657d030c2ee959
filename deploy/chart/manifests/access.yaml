# What the host and the agents may do before any plugin is installed. Each plugin adds roles of its own.
#
# The chart and `phasegate install` both read the files in this folder, and fill in ${NAMESPACE} and ${IMAGE}.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: phasegate
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: phasegate
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
rules:
  # Plugins, their kept revisions, and requests for recorded calls.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  # Pull secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # Steps that run as pods.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch]
  - apiGroups: [phasegate.dev]
    resources: [pluginstatuses]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [phasegate.dev]
    resources: [pluginstatuses/status]
    verbs: [update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: phasegate
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: phasegate}
subjects:
  - {kind: ServiceAccount, name: phasegate, namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate
  labels: {app.kubernetes.io/part-of: phasegate}
rules:
  - apiGroups: [phasegate.dev]
    resources: [noderollouts, nodetasks]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [phasegate.dev]
    resources: [noderollouts/status, nodetasks/status]
    verbs: [update, patch]
  - apiGroups: [phasegate.dev]
    resources: [noderollouts/finalizers, nodetasks/finalizers]
    verbs: [update]
  # Targets and cordons.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # Drains.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: phasegate
  labels: {app.kubernetes.io/part-of: phasegate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: phasegate}
subjects:
  - {kind: ServiceAccount, name: phasegate, namespace: "${NAMESPACE}"}
---
# All agents share one service account. The API server writes the node's name into a token that is
# bound to a pod or a node, and these two policies hold each agent to that name. They come before
# the agent's roles, so that the roles are never in force alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: phasegate-agent-tasks
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [phasegate.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [nodetasks/status]
  matchConditions:
    - name: from-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:${NAMESPACE}:phasegate-agent'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
  validations:
    - expression: variables.node != ''
      message: the agent's token names no node; get one with `phasegate agent enroll NODE`
      reason: Forbidden
    - expression: variables.node == oldObject.spec.nodeName
      messageExpression: >-
        'the agent of node ' + variables.node + ' may not report for node ' + string(oldObject.spec.nodeName)
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: phasegate-agent-tasks
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  policyName: phasegate-agent-tasks
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: phasegate-agent-tokens
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [serviceaccounts/token]
  matchConditions:
    - name: from-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:${NAMESPACE}:phasegate-agent'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
  validations:
    - expression: "!request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].hasValue()"
      message: an agent in a pod gets its tokens from the kubelet
      reason: Forbidden
    - expression: >-
        variables.node != '' && object.spec.?boundObjectRef.?kind.orValue('') == 'Node' &&
        object.spec.boundObjectRef.?name.orValue('') == variables.node
      message: an agent may only renew the identity of its own node
      reason: Forbidden
    - expression: object.spec.?expirationSeconds.orValue(0) <= 365 * 24 * 3600
      message: an agent's token lasts a year at most
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: phasegate-agent-tokens
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  policyName: phasegate-agent-tokens
  validationActions: [Deny]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: phasegate-agent
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate-agent
  labels: {app.kubernetes.io/part-of: phasegate}
rules:
  - apiGroups: [phasegate.dev]
    resources: [nodetasks]
    verbs: [get, list, watch]
  - apiGroups: [phasegate.dev]
    resources: [nodetasks/status]
    verbs: [update, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: phasegate-agent
  labels: {app.kubernetes.io/part-of: phasegate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: phasegate-agent}
subjects:
  - {kind: ServiceAccount, name: phasegate-agent, namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: phasegate-agent
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
rules:
  # An enrolled agent renews its own token.
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [phasegate-agent]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: phasegate-agent
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: phasegate-agent}
subjects:
  - {kind: ServiceAccount, name: phasegate-agent, namespace: "${NAMESPACE}"}
