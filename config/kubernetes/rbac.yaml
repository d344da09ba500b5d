# Permissions for `podgc run` without node rules, granted to the user "podgc" and the ServiceAccount in service-account.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podgc
  annotations:
    # The namespace in which commands look for podgc-state. To change it, replace every kube-system in this file and set homeNamespace.
    podgc/home-namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [podgc]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podgc
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podgc}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: podgc}
  - {kind: ServiceAccount, namespace: kube-system, name: podgc}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podgc-lease
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podgc]
    verbs: [get, update]
  # RBAC cannot limit create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podgc-state]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podgc-lease
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podgc-lease}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: podgc}
  - {kind: ServiceAccount, namespace: kube-system, name: podgc}
---
# The agents store the accepted policy and the pause here. The manifest has no data, so applying it again changes nothing.
apiVersion: v1
kind: ConfigMap
metadata:
  name: podgc-state
  namespace: kube-system
