# Optional. Lets every user read the agents' policy, the pause and the leader's status, so that every user's plan and
# sweep respect them. This exposes the namespace names and labels in the policy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podgc-read-policy
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [podgc]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podgc-state]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podgc]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podgc-read-policy
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podgc-read-policy}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
