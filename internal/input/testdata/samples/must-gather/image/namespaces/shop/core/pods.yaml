---
apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2025-01-31T09:30:00Z"
    labels:
      app: web
      pod-template-hash: "75d69548b5"
    name: web-75d69548b5-sb9cs
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: web-75d69548b5
  spec:
    containers:
    - env:
      - name: TOKEN
        value: "***HIDDEN***"
      image: web:1
      name: web
      resources:
        requests:
          cpu: "250m"
    nodeName: n1
  status:
    phase: Running
kind: PodList
metadata:
  resourceVersion: "812"
