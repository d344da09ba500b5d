{{- if .Values.flowSchema.enabled -}}
{{- $home := quote .Release.Namespace -}}
# Gives deletions their own queue in the API server, so that they starve neither other clients nor podgc's Lease renewals.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
{{ include "podgc.clusterMetadata" (list . "podgc") }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 1, handSize: 1, queueLengthLimit: 200}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
{{ include "podgc.clusterMetadata" (list . "podgc-lease") }}
spec:
  matchingPrecedence: 190
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {namespace: {{ $home }}, name: podgc}}
      resourceRules:
        - {apiGroups: [coordination.k8s.io], resources: [leases], namespaces: [{{ $home }}], verbs: [get, create, update]}
        # Reading the pause must not be queued behind the deletions that it should stop.
        - {apiGroups: [""], resources: [configmaps], namespaces: [{{ $home }}], verbs: [get, update]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
{{ include "podgc.clusterMetadata" (list . "podgc") }}
spec:
  # Takes precedence over the built-in FlowSchemas for service accounts.
  matchingPrecedence: 890
  priorityLevelConfiguration: {name: podgc}
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {namespace: {{ $home }}, name: podgc}}
      resourceRules:
        - apiGroups: [""]
          resources: [pods, pods/status, nodes, namespaces]
          namespaces: ["*"]
          clusterScope: true
          verbs: ["*"]
{{- end }}
