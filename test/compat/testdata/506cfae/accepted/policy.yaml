apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata:
  name: shop
spec:
  namespaces: [shop, "shop-*"]
  roles:
  - name: db
    workloads: [db]
    dedicated: true
    nodeSelectors:
    - matchLabels: {pool: db}
    tolerations:
    - {key: db, operator: Equal, value: only, effect: NoSchedule}
    - {key: maintenance, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
    spreadOver: []
  - name: web
    workloads: ["web*", agent]
    podSelector:
      matchExpressions:
      - {key: app, operator: Exists}
    nodeSelectors:
    - matchExpressions:
      - {key: pool, operator: In, values: [app, edge]}
      - {key: retired, operator: DoesNotExist}
    - matchLabels: {spare: "true"}
    prefer:
    - matchLabels: {spot: "true"}
    preferFirst: true
  - name: batch
    workloads: [batch]
    nodeSelectors:
    - matchLabels: {pool: batch}
    spreadOver: [topology.kubernetes.io/zone]
