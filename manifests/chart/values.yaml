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
# A pod as written costs two requests, and a rendered pod one.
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
