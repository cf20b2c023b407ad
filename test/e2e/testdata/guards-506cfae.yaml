# The guards that release 506cfae printed with --enforce, for the dedicated roles a and b of guardedRoles.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/managed-by: rolectl
  name: role-scheduler-dedicated
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: oldObject == null || !has(object.spec.nodeName) && size(object.spec.?tolerations.orValue([]))
      > size(oldObject.spec.?tolerations.orValue([]))
    name: new-or-newly-tolerant
  - expression: '!(("kubernetes.io/config.mirror" in object.metadata.?annotations.orValue({})
      || object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)
      && o.kind == "Node")) || (request.namespace == "kube-system" && object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind == "DaemonSet")))'
    name: not-exempt
  - expression: (object.spec.?schedulerName.orValue("") != "role-scheduler" || has(object.spec.nodeName)
      || object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)
      && o.kind == "DaemonSet"))
    name: not-left-to-rolefit
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - pods
  paramKind:
    apiVersion: v1
    kind: Node
  validations:
  - expression: params == null || !variables.namesNode || variables.roleHasNode
    messageExpression: '"node " + params.metadata.name + " is dedicated to a role
      that the pod does not have"'
    reason: Forbidden
  - expression: (params != null || variables.role in [0] || !object.spec.?tolerations.orValue([]).exists(t,
      (t.?key.orValue("") in ["", "a"] && t.?effect.orValue("") != "PreferNoSchedule"
      && (!(t.?operator.orValue("") in ["", "Equal"]) || t.?value.orValue("") == ""))))
    message: 'the pod tolerates the taint a=: of the dedicated role a, which it does
      not have'
    reason: Forbidden
  - expression: (params != null || variables.roleHasSelected || !("pool" in variables.nodeSelector
      && variables.nodeSelector["pool"] in ["a"]))
    message: the pod selects the nodes of the dedicated role a, which it does not
      have
    reason: Forbidden
  - expression: (params != null || variables.role in [1] || !object.spec.?tolerations.orValue([]).exists(t,
      (t.?key.orValue("") in ["", "b"] && t.?effect.orValue("") != "PreferNoSchedule"
      && (!(t.?operator.orValue("") in ["", "Equal"]) || t.?value.orValue("") == ""))))
    message: 'the pod tolerates the taint b=: of the dedicated role b, which it does
      not have'
    reason: Forbidden
  - expression: (params != null || variables.roleHasSelected || !(("kubernetes.io/hostname"
      in variables.nodeSelector && variables.nodeSelector["kubernetes.io/hostname"]
      in ["b"]) && ("pool" in variables.nodeSelector && variables.nodeSelector["pool"]
      in ["b"])))
    message: the pod selects the nodes of the dedicated role b, which it does not
      have
    reason: Forbidden
  variables:
  - expression: 'request.kind.kind == "DaemonSet" ? object.spec.template : object'
    name: pod
  - expression: variables.pod.?metadata.?labels.orValue({})
    name: labels
  - expression: object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))
    name: owners
  - expression: string(object.metadata.?generateName.orValue(""))
    name: generateName
  - expression: |-
      request.kind.kind == "DaemonSet" ? [object.metadata.?name.orValue("")] :
      size(variables.owners) == 0 ? (
        variables.generateName == "" ? [object.metadata.?name.orValue("")] :
        [variables.generateName, variables.generateName.endsWith("-") ? variables.generateName.substring(0, size(variables.generateName) - 1) : variables.generateName]
      ) : [variables.owners[0]].map(o,
        o.kind == "ReplicaSet" && o.name.lastIndexOf("-") > 0 &&
          o.name.substring(o.name.lastIndexOf("-") + 1) == variables.labels[?"pod-template-hash"].orValue("-") ? [o.name.substring(0, o.name.lastIndexOf("-"))] :
        o.kind == "Job" && o.name.matches("^.+-[0-9]{8,}$") ? [o.name.substring(0, o.name.lastIndexOf("-")), string(o.name)] : [string(o.name)]
      )[0]
    name: workloadNames
  - expression: request.kind.kind == "DaemonSet" || object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind == "DaemonSet")
    name: isDaemon
  - expression: '"role-scheduler.dev/role" in variables.labels'
    name: labelled
  - expression: variables.labels[?"app.kubernetes.io/name"].orValue("") == "role-scheduler"
    name: isOwn
  - expression: request.namespace in ["default"]
    name: inPolicy0
  - expression: 'variables.inPolicy0 && (variables.labelled ? variables.labels["role-scheduler.dev/role"]
      == "a" : variables.workloadNames.exists(name, name in ["a"]))'
    name: takes0
  - expression: 'variables.inPolicy0 && (variables.labelled ? variables.labels["role-scheduler.dev/role"]
      == "b" : variables.workloadNames.exists(name, name in ["b"]))'
    name: takes1
  - expression: 'variables.isOwn ? -1 : [variables.takes0, variables.takes1, false].indexOf(true)'
    name: role
  - expression: params.metadata.?labels.orValue({})
    name: nodeLabels
  - expression: variables.nodeLabels[?"kubernetes.io/hostname"].orValue(params.metadata.name)
    name: hostname
  - expression: object.spec.?nodeSelector.orValue({})
    name: nodeSelector
  - expression: |-
      object.spec.?nodeName.orValue("") == params.metadata.name ||
      object.spec.?nodeSelector[?"kubernetes.io/hostname"].orValue("") == variables.hostname ||
      object.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([]).exists(t,
        t.?matchFields.orValue([]).exists(e, e.operator == "In" && params.metadata.name in e.values) ||
        t.?matchExpressions.orValue([]).exists(e, e.key == "kubernetes.io/hostname" && e.operator == "In" && variables.hostname in e.values))
    name: namesNode
  - expression: ((variables.role == 0 && ("pool" in variables.nodeLabels && variables.nodeLabels["pool"]
      in ["a"])) || (variables.role == 1 && (("kubernetes.io/hostname" in variables.nodeLabels
      && variables.nodeLabels["kubernetes.io/hostname"] in ["b"]) && ("pool" in variables.nodeLabels
      && variables.nodeLabels["pool"] in ["b"]))))
    name: roleHasNode
  - expression: ((variables.role == 0 && ("pool" in variables.nodeSelector && variables.nodeSelector["pool"]
      in ["a"])) || (variables.role == 1 && (("kubernetes.io/hostname" in variables.nodeSelector
      && variables.nodeSelector["kubernetes.io/hostname"] in ["b"]) && ("pool" in
      variables.nodeSelector && variables.nodeSelector["pool"] in ["b"]))))
    name: roleHasSelected
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: rolectl
  name: role-scheduler-dedicated
spec:
  policyName: role-scheduler-dedicated
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: rolectl
  name: role-scheduler-dedicated-nodes-1
spec:
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchLabels:
        pool: a
  policyName: role-scheduler-dedicated
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/managed-by: rolectl
  name: role-scheduler-dedicated-nodes-2
spec:
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchLabels:
        kubernetes.io/hostname: b
        pool: b
  policyName: role-scheduler-dedicated
  validationActions:
  - Deny
