# What people may do: the roles phasegate-viewer, phasegate-operator and phasegate-approver, which you bind yourself.
#
# RBAC can only allow a patch of a whole object, and whoever may patch a NodeRollout is root on every node. So the last two
# roles also have a verb of our own, `steer` or `approve`. The policies hold a user who has one of those, and lacks
# `update`, to the fields that the verb is for. They come before the roles, so that the roles are never in force alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: phasegate-steering
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  failurePolicy: Fail
  # Its bindings name the resources: rollouts and nodes below, and each plugin's jobs beside that plugin's roles.
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: ["*"]}
  variables:
    - name: user
      expression: request.userInfo.username
    - name: isHost
      expression: variables.user == 'system:serviceaccount:${NAMESPACE}:phasegate'
    - name: isNode
      expression: request.resource.group == ''
    - name: isRollout
      expression: request.resource.group == 'phasegate.dev' && request.resource.resource == 'noderollouts'
    - name: maySteer
      expression: authorizer.requestResource.check('steer').allowed()
    - name: mayApprove
      expression: variables.isRollout && authorizer.requestResource.check('approve').allowed()
    - name: mayUpdate
      expression: authorizer.requestResource.check('update').allowed()
    - name: isConfined
      expression: oldObject != null && !variables.isHost && !variables.mayUpdate && (variables.maySteer || variables.mayApprove)
    - name: old
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    - name: new
      expression: object.metadata.?annotations.orValue({})
    - name: changedAnnotations
      expression: >-
        variables.new.filter(key, variables.new[?key] != variables.old[?key]) + variables.old.filter(key, !(key in variables.new))
    - name: changedFields
      expression: >-
        oldObject == null ? [] : (object.filter(key, key != 'metadata' && object[?key] != oldObject[?key]) +
        oldObject.filter(key, !(key in object)))
    - name: oldLog
      expression: variables.old[?'phasegate.dev/steering'].orValue('')
    - name: newLog
      expression: variables.new[?'phasegate.dev/steering'].orValue('')
    # The log has a hundred lines at most.
    - name: keptLog
      expression: >-
        size(variables.oldLog.split('\n')) > 100 ? variables.oldLog.substring(variables.oldLog.indexOf('\n') + 1) : variables.oldLog
    # An object can be created with a last line that does not end.
    - name: keptLines
      expression: >-
        variables.keptLog == '' || variables.keptLog.endsWith('\n') ? variables.keptLog : variables.keptLog + '\n'
    - name: line
      expression: >-
        variables.newLog != variables.oldLog && variables.newLog.startsWith(variables.keptLines) ?
        variables.newLog.substring(size(variables.keptLines)) : ''
    - name: author
      expression: "variables.isNode || variables.isRollout ? '' : variables.new[?'phasegate.dev/author'].orValue('')"
    # The host runs no restored copy until someone takes this stamp off, which counts as an edit.
    - name: stamp
      expression: >-
        (oldObject == null ? variables.new : variables.old)[?'phasegate.dev/adopted'].orValue('').split('/')
    - name: isRestoredCopy
      expression: >-
        size(variables.stamp) == 3 && variables.stamp[0] == request.kind.kind && variables.stamp[1] == object.metadata.name &&
        variables.stamp[2] != object.metadata.?uid.orValue('')
    # A host that was started with a person's own rights. Whoever may create tasks needs no approval anyway.
    - name: makesChildAsHost
      expression: >-
        has(object.metadata.ownerReferences) && authorizer.group('phasegate.dev').resource('nodetasks').check('create').allowed()
    # Our annotations are part of what a job asks for, but for those that steer it or that report on it.
    - name: isEdited
      expression: >-
        variables.changedFields.exists(key, key != 'status') || variables.changedAnnotations.exists(key,
        key.startsWith('phasegate.dev/') && !(key in ['phasegate.dev/steering', 'phasegate.dev/paused',
        'phasegate.dev/cancelled', 'phasegate.dev/retry', 'phasegate.dev/waiting', 'phasegate.dev/observed-generation',
        'phasegate.dev/unapplied-edit']) && (key != 'phasegate.dev/adopted' || variables.isRestoredCopy))
  validations:
    # A line that an object is created with cannot have the object's UID, and so counts for nothing.
    - expression: >-
        oldObject == null || variables.newLog == variables.oldLog || (variables.newLog == '' && !variables.isConfined) ||
        (size(variables.line) <= 2048 &&
        variables.line.startsWith(variables.user + '\t') && variables.line.matches('^[^\n]*\n$'))
      messageExpression: >-
        'the annotation phasegate.dev/steering takes one more line at a time, in your own name, which is ' + variables.user
      reason: Forbidden
    - expression: >-
        !variables.isConfined || (variables.line == '' ? size(variables.changedFields) + size(variables.changedAnnotations) == 0 :
        variables.line.startsWith(variables.user + '\tapprove\t') ? variables.mayApprove : variables.maySteer)
      message: >-
        your role lets you steer only with a record of it, as `phasegate` writes one; the role phasegate-approver approves,
        and phasegate-operator does the rest
      reason: Forbidden
    - expression: >-
        !variables.isConfined || (
        (variables.isRollout || size(variables.changedFields) == 0) &&
        ['labels', 'finalizers', 'ownerReferences'].all(key, object.metadata[?key] == oldObject.metadata[?key]) &&
        variables.changedAnnotations.all(key, key == 'phasegate.dev/steering' || (variables.maySteer && (
        variables.isNode ? key == 'phasegate.dev/broken' && !(key in variables.new) :
        variables.isRollout ? key == 'phasegate.dev/set-keys' :
        key in ['phasegate.dev/paused', 'phasegate.dev/cancelled', 'phasegate.dev/retry']))))
      message: your role lets you steer this object, and change nothing else of it
      reason: Forbidden
    # The host names an author only on the jobs that it makes for that author's own.
    - expression: >-
        variables.author == '' || (oldObject == null ?
        variables.author == variables.user || variables.isHost || variables.isRestoredCopy || variables.makesChildAsHost :
        variables.isHost ? !('phasegate.dev/author' in variables.changedAnnotations) :
        variables.author == variables.user || !variables.isEdited)
      messageExpression: >-
        'whoever creates or edits a job with the annotation phasegate.dev/author must be its author; set it to ' +
        variables.user + ', or remove it'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: phasegate-steering
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  policyName: phasegate-steering
  validationActions: [Deny]
  matchResources:
    resourceRules:
      - {apiGroups: [phasegate.dev], apiVersions: ["*"], operations: [UPDATE], resources: [noderollouts]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: phasegate-rollouts
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [phasegate.dev], apiVersions: ["*"], operations: [UPDATE], resources: [noderollouts]}
  variables:
    - name: user
      expression: request.userInfo.username
    # A host that was started with a person's own rights is known by what it does: it plans the job anew.
    - name: isHost
      expression: >-
        variables.user == 'system:serviceaccount:${NAMESPACE}:phasegate' ||
        (object.metadata.?annotations[?'phasegate.dev/replanned-from'].orValue('') == oldObject.metadata.resourceVersion &&
        authorizer.group('phasegate.dev').resource('nodetasks').check('create').allowed())
    - name: maySteer
      expression: authorizer.requestResource.check('steer').allowed()
    - name: mayApprove
      expression: authorizer.requestResource.check('approve').allowed()
    - name: mayUpdate
      expression: authorizer.requestResource.check('update').allowed()
    - name: isConfined
      expression: "!variables.isHost && !variables.mayUpdate && (variables.maySteer || variables.mayApprove)"
    - name: old
      expression: dyn(oldObject.spec)
    - name: new
      expression: dyn(object.spec)
    - name: changed
      expression: >-
        variables.new.filter(key, variables.new[?key] != variables.old[?key]) + variables.old.filter(key, !(key in variables.new))
    - name: changedPolicy
      expression: >-
        variables.new.policy.filter(key, variables.new.policy[?key] != variables.old.policy[?key]) +
        variables.old.policy.filter(key, !(key in variables.new.policy))
    - name: hasApprovers
      expression: has(variables.old.policy.approvers)
    # Canaries are wave 1.
    - name: approvedBefore
      expression: >-
        variables.old.?approvedWaves.orValue([]) + (has(variables.old.canaries) && variables.old.?canaryApproved.orValue(false) ? [1] : [])
    - name: waves
      expression: >-
        (variables.new.?approvedWaves.orValue([]) + (has(variables.new.canaries) && variables.new.?canaryApproved.orValue(false) &&
        !(1 in variables.new.?approvedWaves.orValue([])) ? [1] : [])).filter(wave, !(wave in variables.approvedBefore))
    # Comparing two lists of thousands of names item by item would cost too much, so new names go at the end.
    - name: nodesBefore
      expression: variables.old.?approvedNodes.orValue([]).join(',')
    - name: nodesAfter
      expression: variables.new.?approvedNodes.orValue([]).join(',')
    - name: approves
      expression: size(variables.waves) > 0 || variables.nodesAfter != variables.nodesBefore
    - name: awaited
      expression: dyn(oldObject).?status.?awaitingApproval.orValue({})
    - name: log
      expression: object.metadata.?annotations[?'phasegate.dev/steering'].orValue('')
    - name: isRecorded
      expression: >-
        variables.log != oldObject.metadata.?annotations[?'phasegate.dev/steering'].orValue('') &&
        variables.log.matches('(^|\n)[^\t\n]*\tapprove\t' + oldObject.metadata.uid + '\t[^\n]*\n$')
    - name: indexes
      expression: >-
        [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31]
        .filter(index, index < size(variables.old.?waves.orValue([])))
    # The waves that the operator requires, and those after which an approval is owed that this user cannot give alone.
    - name: fixedWaves
      expression: >-
        variables.indexes.filter(index, (variables.isConfined && variables.old.waves[index].?required.orValue(false)) ||
        (variables.old.policy.waves[index].?approval.orValue(false) && (variables.hasApprovers || !variables.mayApprove) &&
        !((index + (has(variables.old.canaries) ? 2 : 1)) in variables.approvedBefore)))
    # An approval may be due before such a job starts, and other waves could put that off.
    - name: awaitsStart
      expression: >-
        variables.hasApprovers && size(variables.approvedBefore) == 0 &&
        ['running', 'succeeded', 'failed', 'unknown'].all(state, dyn(oldObject).?status.?totals[?state].orValue(0) == 0)
    - name: isHeldToPolicy
      expression: variables.isConfined || (variables.hasApprovers && !variables.isHost)
  validations:
    - expression: >-
        !variables.isHeldToPolicy || (
        variables.changed.all(key, key in ['paused', 'cancelled', 'cancelReason', 'skippedNodes', 'policy', 'waves',
        'canaryApproved', 'approvedWaves', 'approvedNodes']) &&
        variables.changedPolicy.all(key, key in ['concurrency', 'failureTolerance', 'windows', 'waves'] || (key == 'canary' &&
        !variables.old.?canaries.?required.orValue(false) && ['nodes', 'selector', 'approval'].all(field,
        variables.new.policy.?canary[?field] == variables.old.policy.?canary[?field]))) &&
        size(variables.new.?waves.orValue([])) == size(variables.new.policy.?waves.orValue([])) &&
        (variables.new.?cancelled.orValue(false) || !variables.old.?cancelled.orValue(false)))
      message: you may steer this rollout, and not change what it runs, where, or who approves it
      reason: Forbidden
    - expression: >-
        !variables.isConfined || variables.maySteer ||
        variables.changed.all(key, key in ['canaryApproved', 'approvedWaves', 'approvedNodes'])
      message: only the role phasegate-operator may pause, resume, cancel, skip and set
      reason: Forbidden
    - expression: "!variables.isConfined || variables.mayApprove || !variables.approves"
      message: only the role phasegate-approver may approve
      reason: Forbidden
    - expression: >-
        !variables.isHeldToPolicy || variables.fixedWaves.all(fixed,
        variables.indexes.all(index, index > fixed || variables.new.?waves[?index] == variables.old.?waves[?index]) &&
        (variables.isConfined && variables.old.waves[fixed].?required.orValue(false) ?
        variables.new.policy.?waves[?fixed] == variables.old.policy.?waves[?fixed] :
        variables.new.policy.?waves[?fixed].?approval.orValue(false)))
      message: you may not replace a wave that the operator requires or that has yet to be approved, nor one before it
      reason: Forbidden
    - expression: >-
        !variables.isHeldToPolicy || !variables.awaitsStart || (variables.new.?waves == variables.old.?waves &&
        variables.indexes.all(index, variables.new.policy.?waves[?index].?approval == variables.old.policy.?waves[?index].?approval))
      message: this job has approvers and has not started, so its waves can be changed only by an edit of the job
      reason: Forbidden
    - expression: "!variables.isHeldToPolicy || !variables.approves || variables.isRecorded"
      message: an approval needs a record of who gave it, as `phasegate job approve` writes one
      reason: Forbidden
    - expression: >-
        !variables.hasApprovers || variables.isHost || !variables.approves ||
        !(variables.old.frozenJob.?metadata.?annotations[?'phasegate.dev/author'].orValue('') in ['', variables.user])
      message: this job must be approved by someone other than its author, and must name that author
      reason: Forbidden
    - expression: >-
        !variables.hasApprovers || variables.isHost || !variables.approves || size(variables.old.policy.approvers) == 0 ||
        variables.user in variables.old.policy.approvers.?users.orValue([]) ||
        request.userInfo.?groups.orValue([]).exists(group, group in variables.old.policy.approvers.?groups.orValue([]))
      messageExpression: variables.user + ' is not among the approvers that the policy of this job names'
      reason: Forbidden
    - expression: >-
        !variables.hasApprovers || variables.isHost || !variables.approves || (
        size(variables.waves) <= 1 && variables.waves.all(wave, wave in variables.awaited.?waves.orValue([])) &&
        (variables.nodesAfter + ',').startsWith(variables.nodesBefore == '' ? '' : variables.nodesBefore + ',') &&
        variables.nodesAfter.substring(size(variables.nodesBefore)).split(',').all(node,
        node == '' || node in variables.awaited.?nodes.orValue([])))
      message: this job has approvers, so an approval is for the one wave or the nodes that wait now, and cannot be given ahead
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: phasegate-rollouts
  labels: {app.kubernetes.io/part-of: phasegate}
spec:
  policyName: phasegate-rollouts
  validationActions: [Deny]
---
# The controller manager gathers each of the three roles from its parts: those below, and one for each plugin's kind.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate-viewer
  labels: {app.kubernetes.io/part-of: phasegate}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {phasegate.dev/aggregate-to: viewer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate-operator
  labels: {app.kubernetes.io/part-of: phasegate}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {phasegate.dev/aggregate-to: viewer}
    - matchLabels: {phasegate.dev/aggregate-to: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate-approver
  labels: {app.kubernetes.io/part-of: phasegate}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {phasegate.dev/aggregate-to: viewer}
    - matchLabels: {phasegate.dev/aggregate-to: approver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate-viewer:base
  labels: {app.kubernetes.io/part-of: phasegate, phasegate.dev/aggregate-to: viewer}
rules:
  - apiGroups: [phasegate.dev]
    resources: [noderollouts, nodetasks, noderecords, pluginstatuses]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [phasegate]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate-operator:base
  labels: {app.kubernetes.io/part-of: phasegate, phasegate.dev/aggregate-to: operator}
rules:
  - apiGroups: [phasegate.dev]
    resources: [noderollouts]
    verbs: [patch, steer]
  # To release a broken node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch, steer]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: phasegate-approver:base
  labels: {app.kubernetes.io/part-of: phasegate, phasegate.dev/aggregate-to: approver}
rules:
  - apiGroups: [phasegate.dev]
    resources: [noderollouts]
    verbs: [patch, approve]
---
# The plugins' components and settings, for `job plan` and `plugin list`. A ClusterRole cannot be kept to one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: phasegate-viewer
  namespace: "${NAMESPACE}"
  labels: {app.kubernetes.io/part-of: phasegate}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
