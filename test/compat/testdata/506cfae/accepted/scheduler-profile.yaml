# Every extension point is written out, so this profile gains none that RoleFit adds later.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  resourceName: role-scheduler
profiles:
- schedulerName: role-scheduler
  percentageOfNodesToScore: 100
  plugins:
    multiPoint:
      disabled:
      - name: TaintToleration
      - name: NodeAffinity
      - name: PodTopologySpread
      - name: InterPodAffinity
    preFilter: {enabled: [{name: RoleFit}]}
    filter: {enabled: [{name: RoleFit}]}
    postFilter: {enabled: [{name: RoleFit}]}
    preScore: {enabled: [{name: RoleFit}]}
    score: {enabled: [{name: RoleFit, weight: 20}]}
    preBind: {enabled: [{name: RoleFit}]}
    postBind: {enabled: [{name: RoleFit}]}
  pluginConfig:
  - name: RoleFit
    args:
      apiVersion: role-scheduler.dev/v1alpha1
      kind: RoleFitArgs
      requireRole: true
