image: {repository: example.com/kept-repository, tag: kept-tag, pullPolicy: Always}
imagePullSecrets: [{name: kept-pull-secret}]
nameOverride: unused # fullnameOverride takes its place.
fullnameOverride: kept-full-name
policies:
  kept-policy:
    namespaces: [kept-namespace]
    roles: [{name: kept-role, workloads: [kept-workload]}]
requireRole: true
emulatedVersion: "1.35"
client: {qps: 70, burst: 140}
config:
  leaderElection: {resourceName: kept-lease}
extraArgs: [--vmodule=kept-argument=2]
replicaCount: 3
resources: {limits: {example.com/kept-resource: 1}}
podDisruptionBudget: {enabled: true}
priorityClass: {create: true, name: kept-priority, value: 1000}
podLabels: {team: kept-label}
podAnnotations: {team: kept-annotation}
podSecurityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
nodeSelector: {pool: kept-pool}
tolerations: [{key: kept-toleration, operator: Exists}]
affinity:
  podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kept-affinity}]}
topologySpreadConstraints: [{maxSkew: 1, topologyKey: kept-spread, whenUnsatisfiable: ScheduleAnyway}]
audit:
  enabled: true
  schedule: "@daily"
  extraArgs: [--namespace=kept-audit-argument]
  resources: {limits: {example.com/kept-audit-resource: 1}}
  podLabels: {team: kept-audit-label}
  podAnnotations: {team: kept-audit-annotation}
  nodeSelector: {pool: kept-audit-pool}
  tolerations: [{key: kept-audit-toleration, operator: Exists}]
  affinity:
    podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kept-audit-affinity}]}
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: kept-audit-spread, whenUnsatisfiable: ScheduleAnyway}]
serviceMonitor: {enabled: true, labels: {team: kept-monitor-label}, interval: 1m, tokenSecret: kept-token}
prometheusRule: {enabled: true, labels: {team: kept-rule-label}, job: kept-job}
