---
apiVersion: apps/v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: shop
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: web
    template:
      metadata:
        labels:
          app: web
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
kind: DeploymentList
metadata:
  resourceVersion: "812"
