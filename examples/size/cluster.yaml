# Nine nodes in three zones, for nine pods.
apiVersion: v1
kind: Node
metadata:
  name: general-a0
  labels: {kubernetes.io/hostname: general-a0, topology.kubernetes.io/zone: a, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata:
  name: general-a1
  labels: {kubernetes.io/hostname: general-a1, topology.kubernetes.io/zone: a, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata:
  name: general-a2
  labels: {kubernetes.io/hostname: general-a2, topology.kubernetes.io/zone: a, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata:
  name: general-b0
  labels: {kubernetes.io/hostname: general-b0, topology.kubernetes.io/zone: b, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata:
  name: general-b1
  labels: {kubernetes.io/hostname: general-b1, topology.kubernetes.io/zone: b, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata:
  name: general-b2
  labels: {kubernetes.io/hostname: general-b2, topology.kubernetes.io/zone: b, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata:
  name: general-c0
  labels: {kubernetes.io/hostname: general-c0, topology.kubernetes.io/zone: c, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata:
  name: general-c1
  labels: {kubernetes.io/hostname: general-c1, topology.kubernetes.io/zone: c, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata:
  name: general-c2
  labels: {kubernetes.io/hostname: general-c2, topology.kubernetes.io/zone: c, pool: general,
    node.kubernetes.io/instance-type: m4, eks-node-viewer/instance-price: "0.2"}
status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 9
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      schedulerName: role-scheduler
      containers: [{name: main, image: web, resources: {requests: {cpu: "1"}}}]
