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
  - apiGroups: [phasegate.dev]
    resources: [noderecords]
    verbs: [get, list, watch, create, patch, delete]
  # Whether the policies that prove a job's author are in force.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch]
  # Targets and cordons.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # The heartbeats of nodes.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
  # Drains. One with disableEviction deletes.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # To tell a refusal from an API server that is starting, where a cluster has taken this right from everyone.
  - nonResourceURLs: [/readyz]
    verbs: [get]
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
# bound to a pod or a node, and these three policies hold each agent to that name. They come before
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
    - name: old
      expression: "has(oldObject.status) ? oldObject.status : {}"
    - name: new
      expression: "has(object.status) ? object.status : {}"
    - name: ended
      expression: "!(variables.old.?phase.orValue('Pending') in ['Pending', 'Running'])"
    - name: oldResults
      expression: variables.old.?results.orValue([]).map(result, [result.name, result.outcome])
    - name: newResults
      expression: variables.new.?results.orValue([]).map(result, [result.name, result.outcome])
  validations:
    - expression: variables.node != ''
      message: the agent's token names no node; get one with `phasegate agent enroll NODE`
      reason: Forbidden
    - expression: variables.node == oldObject.spec.nodeName
      messageExpression: >-
        'the agent of node ' + variables.node + ' may not report for node ' + string(oldObject.spec.nodeName)
      reason: Forbidden
    - expression: >-
        !variables.ended || (variables.new.?phase.orValue('') == variables.old.phase &&
        (!has(variables.new.claim) || variables.new.claim == variables.old.?claim.orValue('')))
      message: a task that has ended keeps its phase, and cannot be claimed again
      reason: Forbidden
    # The last result decides the next step, so a repeated or reordered one would take the task back.
    - expression: >-
        variables.oldResults.all(result, result in variables.newResults) &&
        variables.newResults.all(result, variables.newResults.exists_one(other, other[0] == result[0])) &&
        (variables.newResults == variables.oldResults ||
        !(variables.newResults[size(variables.newResults) - 1] in variables.oldResults))
      message: an agent may only add results to a task, one for each step
      reason: Forbidden
    - expression: >-
        variables.ended || variables.old.?claim.orValue('').startsWith('agent/') ||
        !oldObject.spec.steps.exists(step, step.name == variables.old.?step.orValue('') && !has(step.run.agent))
      message: an agent may not report on a step that the host runs
      reason: Forbidden
    - expression: >-
        variables.new.?cause.orValue('') == variables.old.?cause.orValue('') &&
        (!has(variables.new.stepStartedAt) || variables.new.stepStartedAt == variables.old.?stepStartedAt.orValue(''))
      message: only the host sets a task's cause and stepStartedAt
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: phasegate-agent-records
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [phasegate.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [noderecords]
  matchConditions:
    - name: from-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:${NAMESPACE}:phasegate-agent'
  variables:
    - name: old
      expression: "oldObject == null ? {'spec': {}, 'metadata': {}} : oldObject"
  validations:
    - expression: object.metadata.name == request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
      message: an agent may only write the record of its own node
      reason: Forbidden
    - expression: >-
        object.spec.?history == variables.old.spec.?history && object.spec.?last == variables.old.spec.?last &&
        object.spec.?hasTasks == variables.old.spec.?hasTasks &&
        object.metadata.?labels == variables.old.metadata.?labels &&
        object.metadata.?annotations == variables.old.metadata.?annotations &&
        object.metadata.?finalizers == variables.old.metadata.?finalizers &&
        (oldObject == null || object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences)
      message: an agent may only write spec.agent
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: phasegate-agent-records
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  policyName: phasegate-agent-records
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
  # It writes its version at each start, and learns there when it has tasks.
  - apiGroups: [phasegate.dev]
    resources: [noderecords]
    verbs: [list, watch, create, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # Whether the node sends heartbeats again after a change.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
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
