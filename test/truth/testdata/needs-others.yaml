# Objects that depend on others for which an export has no place.
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1, topology.kubernetes.io/zone: a}
  ownerReferences: [{apiVersion: v1, kind: Namespace, name: gone, uid: gone}]
status: {allocatable: {cpu: "16", memory: 16Gi, pods: "110"}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: sandbox, overhead: {podFixed: {cpu: 250m}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: system-node-critical}, value: 2000001000}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: example.com/disk, volumeBindingMode: WaitForFirstConsumer}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: disk.example.com, volumeHandle: data}
  claimRef: {namespace: strict, name: data, uid: earlier}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  namespace: strict
  uid: earlier
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: gone, uid: gone}]
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: data}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sandboxed, namespace: strict}
spec:
  replicas: 2
  selector: {matchLabels: {app: sandboxed}}
  template:
    metadata: {labels: {app: sandboxed}}
    spec:
      serviceAccountName: sandboxed
      runtimeClassName: sandbox
      resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
      initContainers: [{name: first, image: i, resources: {requests: {cpu: "1"}, claims: [{name: gpu}]}}]
      containers: [{name: main, image: i, resources: {requests: {cpu: 500m}, claims: [{name: gpu}]}}]
      volumes:
      - {name: data, persistentVolumeClaim: {claimName: data}}
      - name: scratch
        ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: sized-as-a-whole}
spec: {runtimeClassName: sandbox, resources: {requests: {cpu: "1"}, limits: {cpu: "1"}}, containers: [{name: main, image: i}]}
---
apiVersion: v1
kind: Pod
metadata: {name: older-than-the-default, creationTimestamp: "2026-01-01T00:00:00Z"}
spec: {nodeName: n1, priority: 0, containers: [{name: main, image: i}]}
---
apiVersion: v1
kind: Pod
metadata: {name: older-than-its-class, creationTimestamp: "2026-01-01T00:00:00Z"}
spec: {nodeName: n1, priorityClassName: usual, priority: -3, containers: [{name: main, image: i}]}
---
apiVersion: v1
kind: Pod
metadata: {name: polite, creationTimestamp: "2026-01-01T00:00:00Z"}
spec: {nodeName: n1, priorityClassName: absent, priority: 7, preemptionPolicy: Never, containers: [{name: main, image: i}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: static-n1
  annotations: {kubernetes.io/config.mirror: hash}
  ownerReferences: [{apiVersion: v1, kind: Node, name: n1, uid: earlier, controller: true}]
spec: {nodeName: n1, priorityClassName: system-node-critical, containers: [{name: main, image: i}]}
