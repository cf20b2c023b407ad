apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata: {name: shop}
spec:
  namespaces: [shop]
  roles:
  - name: web
    workloads: [web]
    nodeSelectors:
    - matchLabels: {pool: web}
  - name: db
    workloads: [postgres]
    nodeSelectors:
    - matchLabels: {pool: db}
    tolerations: [{key: pool, value: db, effect: NoSchedule}]
    dedicated: true
