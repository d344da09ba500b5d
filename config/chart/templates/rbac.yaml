{{- $config := default dict .Values.config -}}
apiVersion: v1
kind: ServiceAccount
{{ include "podgc.metadata" (list . "podgc") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "podgc.clusterMetadata" (list . "podgc") }}
  annotations:
    # The namespace in which commands look for podgc-state.
    podgc/home-namespace: {{ quote .Release.Namespace }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [podgc], verbs: [get]}
  {{- if include "podgc.isOn" $config.nodeRules }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  {{- end }}
  {{- if include "podgc.savesLogs" . }}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  {{- end }}
  {{- if include "podgc.isOn" $config.events }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "podgc.clusterMetadata" (list . "podgc") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podgc}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: podgc}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "podgc.metadata" (list . "podgc") }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [podgc-state], verbs: [get, update]}
  # `podgc status` reads the Lease even if leader election is disabled.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [podgc], verbs: [get]}
  {{- if include "podgc.elects" . }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [podgc], verbs: [update]}
  # RBAC cannot limit create to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "podgc.metadata" (list . "podgc") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podgc}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: podgc}
