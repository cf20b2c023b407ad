apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata: {name: spot}
spec:
  namespaces: [default]
  roles:
  - name: web
    workloads: [web]
    shares:
    - nodes: {matchLabels: {karpenter.sh/capacity-type: on-demand}}
      atLeast: 2
    prefer:
    - matchLabels: {karpenter.sh/capacity-type: spot}
