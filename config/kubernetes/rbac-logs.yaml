# Permissions that `saveLogs` needs in addition to rbac.yaml. Anyone with the credential can then read every
# pod's logs, which can contain secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podgc-logs
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podgc-logs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podgc-logs}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: podgc}
  - {kind: ServiceAccount, namespace: kube-system, name: podgc}
