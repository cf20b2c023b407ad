# A workload with no rules of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: shop
spec:
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
      annotations:
        role-scheduler.dev/applied: "role=db; node=pool In db; tolerate=db=only:NoSchedule; tolerate=maintenance:NoExecute"
    spec:
      containers:
      - name: main
        image: db # Comments stay.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: pool
                operator: In
                values:
                - db
      tolerations:
      - key: db
        operator: Equal
        value: only
        effect: NoSchedule
      - key: maintenance
        operator: Exists
        effect: NoExecute
        tolerationSeconds: 60
---
# One with its own scheduler, annotation, affinity and toleration.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        team: storefront
        role-scheduler.dev/applied: "role=web; node=pool In app,edge & retired DoesNotExist; node=spare In true; prefer=100 spot In true"
    spec:
      schedulerName: default-scheduler
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: kubernetes.io/arch
                operator: In
                values:
                - amd64
              - key: pool
                operator: In
                values:
                - app
                - edge
              - key: retired
                operator: DoesNotExist
            - matchExpressions:
              - key: kubernetes.io/arch
                operator: In
                values:
                - amd64
              - key: spare
                operator: In
                values:
                - "true"
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions:
              - key: spot
                operator: In
                values:
                - "true"
      tolerations:
      - key: own
        operator: Exists
      containers:
      - name: main
        image: web
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  namespace: shop
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
      annotations:
        role-scheduler.dev/applied: "role=web; node=pool In app,edge & retired DoesNotExist; node=spare In true; prefer=100 spot In true"
    spec:
      containers:
      - name: main
        image: agent
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: pool
                operator: In
                values:
                - app
                - edge
              - key: retired
                operator: DoesNotExist
            - matchExpressions:
              - key: spare
                operator: In
                values:
                - "true"
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions:
              - key: spot
                operator: In
                values:
                - "true"
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: batch
  namespace: shop
spec:
  schedule: "0 * * * *"
  jobTemplate:
    spec:
      template:
        metadata:
          annotations:
            role-scheduler.dev/applied: "role=batch; node=pool In batch"
        spec:
          restartPolicy: Never
          containers:
          - name: main
            image: batch
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions:
                  - key: pool
                    operator: In
                    values:
                    - batch
