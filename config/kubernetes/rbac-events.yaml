# Permissions that `events: true` needs in addition to rbac.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podgc-events
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podgc-events
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podgc-events}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: podgc}
  - {kind: ServiceAccount, namespace: kube-system, name: podgc}
