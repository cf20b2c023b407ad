{{- with $apiVersion := include "role-scheduler.gateVersion" . -}}
{{- $name := printf "%s-gate" (include "role-scheduler.fullname" $) -}}
{{- $labels := include "role-scheduler.labels" (list $ "gate") -}}
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ quote $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  # A pod without the gate is still placed.
  failurePolicy: Ignore
  # Another policy or a webhook may set the scheduler or the node later. The API server runs a policy
  # again only if it matched the first time, so this one has no match conditions.
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    objectSelector:
      matchExpressions:
      - {key: app.kubernetes.io/name, operator: NotIn, values: [role-scheduler]}
  variables:
  - name: wanted
    expression: |-
      object.spec.?schedulerName.orValue("") in {{ include "role-scheduler.gatedProfiles" $ }} && object.spec.?nodeName.orValue("") == ""
  - name: at
    expression: object.spec.?schedulingGates.orValue([]).map(g, g.name).indexOf("role-scheduler.dev/rules")
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      # It also takes the gate off a pod that has gone to another scheduler, which would wait for ever.
      expression: |-
        variables.wanted == (variables.at >= 0) ? [] :
        !variables.wanted ? [JSONPatch{op: "remove", path: "/spec/schedulingGates/" + string(variables.at)}] :
        size(object.spec.?schedulingGates.orValue([])) > 0 ? [JSONPatch{op: "add", path: "/spec/schedulingGates/-", value: {"name": "role-scheduler.dev/rules"}}] :
        [JSONPatch{op: "add", path: "/spec/schedulingGates", value: [{"name": "role-scheduler.dev/rules"}]}]
---
apiVersion: {{ $apiVersion }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ quote $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  policyName: {{ quote $name }}
{{- end }}
