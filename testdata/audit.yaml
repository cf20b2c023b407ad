# One of each finding of rolectl audit.
{apiVersion: v1, kind: Node, metadata: {name: db-1, labels: {pool: db}}}
---
{apiVersion: v1, kind: Node, metadata: {name: edge-1, labels: {pool: edge}}, spec: {taints: [{key: edge, effect: NoSchedule}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: edge-2, labels: {pool: edge}}, spec: {taints: [{key: edge, effect: NoSchedule}]}}
---
apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata: {name: shop}
spec:
  namespaces: [default]
  roles:
  - {name: db, workloads: [backup, lost], dedicated: true, nodeSelectors: [{matchLabels: {pool: db}}], tolerations: [{key: pool, value: db}]}
  - {name: edge, workloads: [proxy, agent, torn, pair], nodeSelectors: [{matchLabels: {pool: edge}}], tolerations: [{key: edge}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: main, image: app}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy}
spec:
  selector: {matchLabels: {app: proxy}}
  template:
    metadata:
      labels: {app: proxy}
      annotations: {role-scheduler.dev/applied: "role=edge; node=pool In old; prefer=100 spot Exists; scheduler="}
    spec:
      containers: [{name: main, image: app}]
      schedulerName: role-scheduler
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [old]}]}]}
          preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchExpressions: [{key: spot, operator: Exists}]}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache}
spec:
  selector: {matchLabels: {app: cache}}
  template: {metadata: {labels: {app: cache, role-scheduler.dev/role: egde}}, spec: {containers: [{name: main, image: app}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: lost}
spec: {nodeName: edge-1, schedulerName: role-scheduler, terminationGracePeriodSeconds: 0, containers: [{name: main, image: app}]}
---
apiVersion: v1
kind: Pod
metadata: {name: squatter}
spec: {nodeName: db-1, terminationGracePeriodSeconds: 0, containers: [{name: main, image: app}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: torn}
spec:
  selector: {matchLabels: {app: torn}}
  template:
    metadata: {labels: {app: torn}}
    spec: {nodeSelector: {pool: db}, schedulerName: role-scheduler, containers: [{name: main, image: app}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pair-1, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: pair, uid: pair, controller: true}]}
spec: {nodeName: edge-1, schedulerName: role-scheduler, containers: [{name: main, image: app}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pair-2, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: pair, uid: pair, controller: true}]}
spec: {nodeName: edge-1, schedulerName: role-scheduler, containers: [{name: main, image: app}]}
