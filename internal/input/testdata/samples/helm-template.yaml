---
# Source: web/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: web
stringData:
  token: example
---
# Source: web/templates/ingress.yaml
# ingress.enabled is false
---
# Source: web/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
  - port: 80
  selector:
    app: web
---
# Source: web/templates/deployment.yaml
apiVersion: apps/v1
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
---
# Source: web/templates/tests/connection.yaml
apiVersion: v1
kind: Pod
metadata:
  annotations:
    helm.sh/hook: test
  name: web-test
spec:
  containers:
  - image: busybox
    name: wget
