# Three spot nodes, two on demand, and a Deployment of 8 replicas. docs/tasks/spot.md works through it.
apiVersion: v1
kind: Node
metadata:
  name: spot-1
  labels: {kubernetes.io/hostname: spot-1, karpenter.sh/capacity-type: spot}
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-2
  labels: {kubernetes.io/hostname: spot-2, karpenter.sh/capacity-type: spot}
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: spot-3
  labels: {kubernetes.io/hostname: spot-3, karpenter.sh/capacity-type: spot}
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: on-demand-1
  labels: {kubernetes.io/hostname: on-demand-1, karpenter.sh/capacity-type: on-demand}
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: on-demand-2
  labels: {kubernetes.io/hostname: on-demand-2, karpenter.sh/capacity-type: on-demand}
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 8
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: main
        image: app:1
        resources:
          requests: {cpu: 100m}
