apiVersion: v1
kind: Node
metadata:
  name: app-1
  labels: {kubernetes.io/hostname: app-1, topology.kubernetes.io/zone: east, pool: app}
status: {allocatable: {cpu: 2, memory: 8Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: app-2
  labels: {kubernetes.io/hostname: app-2, topology.kubernetes.io/zone: west, pool: app}
status: {allocatable: {cpu: 2, memory: 8Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: db-1
  labels: {kubernetes.io/hostname: db-1, topology.kubernetes.io/zone: east, pool: db}
spec: {taints: [{key: db, value: only, effect: NoSchedule}]}
status: {allocatable: {cpu: 2, memory: 8Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata:
  name: db-2
  labels: {kubernetes.io/hostname: db-2, topology.kubernetes.io/zone: west, pool: db}
spec: {unschedulable: true}
status: {allocatable: {cpu: 2, memory: 8Gi, pods: 110}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]
spec:
  schedulerName: role-scheduler
  nodeName: app-1
  containers: [{name: main, image: app, resources: {requests: {cpu: 500m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: web-1
  namespace: shop
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]
spec:
  schedulerName: role-scheduler
  nodeName: app-1
  containers: [{name: main, image: app, resources: {requests: {cpu: 500m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  labels: {app: db}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]
spec:
  nodeName: app-2
  priorityClassName: high
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: main, image: app, resources: {requests: {cpu: 500m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: batch
  namespace: shop
  labels: {app: batch}
spec:
  schedulerName: role-scheduler
  containers: [{name: main, image: app, resources: {requests: {cpu: 500m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: roleless
  namespace: shop
  labels: {app: roleless}
spec:
  schedulerName: role-scheduler
  containers: [{name: main, image: app, resources: {requests: {cpu: 500m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: guest
  namespace: shop
  labels: {app: guest}
spec:
  nodeName: db-2
  containers: [{name: main, image: app, resources: {requests: {cpu: 500m}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: typo
  namespace: shop
  labels: {app: typo, role-scheduler.dev/role: wbe}
spec:
  schedulerName: role-scheduler
  containers: [{name: main, image: app, resources: {requests: {cpu: 500m}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 10
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk}
provisioner: example.com/disk
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec: {storageClassName: disk, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, volumeHandle: data}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop}
spec: {storageClassName: disk, volumeName: data, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: skipped, namespace: shop}
