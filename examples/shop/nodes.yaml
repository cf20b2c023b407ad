# The cluster of docs/concepts.md: a pool for web, a tainted one for the database, and a node of no pool.
apiVersion: v1
kind: Node
metadata:
  name: web-a
  labels: {kubernetes.io/hostname: web-a, topology.kubernetes.io/zone: a, pool: web}
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: web-b
  labels: {kubernetes.io/hostname: web-b, topology.kubernetes.io/zone: b, pool: web}
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: db-a
  labels: {kubernetes.io/hostname: db-a, topology.kubernetes.io/zone: a, pool: db}
spec:
  taints: [{key: pool, value: db, effect: NoSchedule}]
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
---
apiVersion: v1
kind: Node
metadata:
  name: spare-b
  labels: {kubernetes.io/hostname: spare-b, topology.kubernetes.io/zone: b}
status:
  allocatable: {cpu: '4', memory: 16Gi, pods: '110'}
