apiVersion: kubescheduler.config.k8s.io/v1
clientConnection:
  burst: 140
  qps: 70
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceName: kept-lease
  resourceNamespace: default
profiles:
- pluginConfig:
  - args:
      requireRole: true
    name: RoleFit
  schedulerName: role-scheduler
