# Running pods for cases/inputs/control-plane.yaml, whose nodes are with and without a pool and a zone.
# The web pod runs outside its pool. A budget allows no eviction of db.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db, namespace: default}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: db}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-6d48f9cbd8-bbbbb
  namespace: default
  labels: {app: db, pod-template-hash: 6d48f9cbd8}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: db-6d48f9cbd8, uid: db, controller: true}]
spec:
  nodeName: b0
  containers: [{name: main, image: app, resources: {requests: {cpu: 3, memory: 1Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d48f9cbd8-bbbbb
  namespace: default
  labels: {app: web, pod-template-hash: 6d48f9cbd8}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d48f9cbd8, uid: web, controller: true}]
spec:
  nodeName: control-plane
  containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: coredns-6d48f9cbd8-bbbbb
  namespace: kube-system
  labels: {app: coredns, pod-template-hash: 6d48f9cbd8}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: coredns-6d48f9cbd8, uid: coredns, controller: true}]
spec:
  nodeName: control-plane
  containers: [{name: main, image: app, resources: {requests: {cpu: 100m}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: coredns-6d48f9cbd8-bbbbc
  namespace: kube-system
  labels: {app: coredns, pod-template-hash: 6d48f9cbd8}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: coredns-6d48f9cbd8, uid: coredns, controller: true}]
spec:
  nodeName: a1
  containers: [{name: main, image: app, resources: {requests: {cpu: 100m, memory: 8Gi}}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
