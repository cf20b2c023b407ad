image:
  # No image is published: push your own, and name it here.
  repository: role-scheduler
  # Empty: the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

# RolePolicies, as NAME: SPEC.
policies: {}
#  gitpod:
#    namespaces: [gitpod]
#    roles:
#    - name: meta
#      workloads: [server]
#      nodeSelectors: [{matchLabels: {pool: meta}}]

# A pod with no role waits.
requireRole: false
# auto: the scheduler asks the API server at each start. cluster: the version that Helm finds. Or a version, such as "1.35".
emulatedVersion: auto
# A pod costs at most two requests.
client:
  qps: 200
  burst: 400
# Fields of a KubeSchedulerConfiguration, merged over the chart's.
config: {}
extraArgs: []

replicaCount: 2
resources:
  requests:
    cpu: 100m
    memory: 256Mi
podDisruptionBudget:
  enabled: true
priorityClass:
  create: true
  # Empty: the Deployment's name, or no class if create is false.
  name: ""
  # The highest that a class other than Kubernetes' own may have.
  value: 1000000000
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532

nodeSelector: {}
tolerations: []
# Unless podAntiAffinity is set, the replicas avoid each other's nodes, softly and at weight 100.
affinity: {}
# A constraint with no labelSelector counts the replicas.
topologySpreadConstraints: []

# role-controller writes each policy's status, and does the duties below. Each duty has rights of its own.
controller:
  enabled: false
  # Moves pods, for the policies that have rebalance.
  rebalance:
    enabled: true
  # Sets deletion costs, for the roles that have orderScaleDown.
  orderScaleDown:
    enabled: true
  # Keeps the output of rolectl admission in step with the policies. It needs Kubernetes 1.36.
  # The right to write admission policies amounts to that of a cluster administrator.
  admission:
    enabled: false
    keepScheduler: false
    enforce: false
  replicaCount: 1
  extraArgs: []
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
  podLabels: {}
  podAnnotations: {}
  # Each of these four is the scheduler's while it is empty.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []

# A MutatingAdmissionPolicy that gives the scheduler's new pods a scheduling gate, under which it writes
# their role's rules into them for autoscalers. auto: wherever the API server serves that kind.
gate:
  enabled: auto

# FlowSchemas that put the renewal of the leases ahead of the programs' other requests.
flowSchemas:
  enabled: true

# ValidatingAdmissionPolicies that hold each patch by the scheduler or the controller to its own fields.
guards:
  enabled: true

# A CronJob that runs rolectl audit --live. Its Job fails if there are findings.
audit:
  enabled: false
  schedule: "17 * * * *"
  extraArgs: []
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []

# These two need the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # A Secret whose key "token" Prometheus presents. Empty: its own service account's token.
  tokenSecret: ""
prometheusRule:
  enabled: false
  labels: {}
  # The job label of the scheduler's metrics. Empty: the ServiceMonitor's.
  job: ""
  # The same for the controller's metrics.
  controllerJob: ""
