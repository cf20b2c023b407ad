apiVersion: role-scheduler.dev/v1alpha1
kind: RolePolicy
metadata:
  name: shop
spec:
  namespaces: [shop]
