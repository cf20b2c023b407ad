---
apiVersion: v1
kind: Node
metadata:
  labels:
    pool: shop
  name: n1
spec: {}
status:
  allocatable:
    cpu: "3920m"
    memory: "15Gi"
    pods: "110"
  nodeInfo:
    kubeletVersion: v1.36.1
