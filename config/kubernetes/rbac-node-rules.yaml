# Permissions that `nodeRules: true` needs in addition to rbac.yaml. Anyone with the credential can then set
# any pod to Failed and delete it, which policy-terminated-only.yaml cannot prevent.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podgc-node-rules
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podgc-node-rules
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podgc-node-rules}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: podgc}
  - {kind: ServiceAccount, namespace: kube-system, name: podgc}
