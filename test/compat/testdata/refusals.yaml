# Every pod here is refused, for the reason that it is named after. Releases list these names: add, but do not rename.
apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata: {name: refusals}
spec:
  namespaces: [default]
  roles:
  - {name: owner, dedicated: true, nodeSelectors: [{matchLabels: {owned: "true"}}]}
  - {name: no-nodes, workloads: [no-nodes], nodeSelectors: [{matchLabels: {pool: absent}}]}
  - {name: dedicated, workloads: [dedicated]}
  - {name: taint, workloads: [taint], nodeSelectors: [{matchLabels: {pool: tainted}}]}
  - {name: node-affinity, workloads: [node-affinity], nodeSelectors: [{matchLabels: {pool: plain}}]}
  - {name: pod-affinity, workloads: [pod-affinity], nodeSelectors: [{matchLabels: {pool: plain}}]}
  - {name: spread, workloads: [spread], nodeSelectors: [{matchLabels: {pool: plain}}]}
  - {name: resources, workloads: [resources], nodeSelectors: [{matchLabels: {pool: plain}}]}
  - {name: volumes, workloads: [volumes], nodeSelectors: [{matchLabels: {pool: plain}}]}
  - {name: other, workloads: [other], nodeSelectors: [{matchLabels: {pool: cordoned}}]}
---
apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata: {name: broken}
spec: {namespaces: [broken], roles: [{name: r, workloads: 7}]}
---
apiVersion: v1
kind: Node
metadata: {name: plain, labels: {pool: plain}}
status: {allocatable: {cpu: 1, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: owned, labels: {pool: owned, owned: "true"}}
status: {allocatable: {cpu: 1, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: tainted, labels: {pool: tainted}}
spec: {taints: [{key: x, effect: NoSchedule}]}
status: {allocatable: {cpu: 1, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: cordoned, labels: {pool: cordoned}}
spec: {unschedulable: true}
status: {allocatable: {cpu: 1, pods: 110}}
---
apiVersion: v1
kind: Pod
metadata: {name: no-nodes, uid: no-nodes, namespace: default}
---
apiVersion: v1
kind: Pod
metadata: {name: dedicated, uid: dedicated, namespace: default}
spec: {nodeSelector: {pool: owned}}
---
apiVersion: v1
kind: Pod
metadata: {name: taint, uid: taint, namespace: default}
---
apiVersion: v1
kind: Pod
metadata: {name: node-affinity, uid: node-affinity, namespace: default}
spec: {nodeSelector: {disk: ssd}}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-affinity, uid: pod-affinity, namespace: default}
spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: pool, labelSelector: {matchLabels: {app: absent}}}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: spread, uid: spread, namespace: default}
spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: resources, uid: resources, namespace: default}
spec: {containers: [{name: main, resources: {requests: {cpu: 2}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: volumes, uid: volumes, namespace: default}
spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: other, uid: other, namespace: default}
---
apiVersion: v1
kind: Pod
metadata: {name: unknown-role, uid: unknown-role, namespace: default, labels: {role-scheduler.dev/role: absent}}
---
apiVersion: v1
kind: Pod
metadata: {name: role-required, uid: role-required, namespace: default}
---
apiVersion: v1
kind: Pod
metadata: {name: invalid-policy, uid: invalid-policy, namespace: broken}
