apiVersion: v2
name: role-scheduler
description: A Kubernetes scheduler that places pods on the nodes of their role
type: application
version: 0.1.0
appVersion: 0.1.0
# The -0 lets in versions with a suffix, such as v1.34.3-eks-1.
kubeVersion: ">=1.34.0-0"
