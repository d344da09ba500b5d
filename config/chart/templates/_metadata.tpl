{{/* A cluster has one installation, so no object name depends on the release name. A second release fails because the ClusterRole exists. */}}

{{- define "podgc.selector" -}}
app.kubernetes.io/name: podgc
app.kubernetes.io/component: agent
{{- end }}

{{- define "podgc.labels" -}}
app.kubernetes.io/name: podgc
app.kubernetes.io/instance: {{ quote .Release.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes a list: the root, the name, and optionally more labels. */}}
{{- define "podgc.clusterMetadata" -}}
{{- $labels := include "podgc.labels" (first .) | fromYaml }}
{{- range slice . 2 }}{{ $labels = merge $labels (default dict .) }}{{ end -}}
metadata:
  name: {{ index . 1 }}
  labels: {{- toYaml $labels | nindent 4 }}
{{- end }}

{{- define "podgc.metadata" -}}
{{ include "podgc.clusterMetadata" . }}
  namespace: {{ quote (first .).Release.Namespace }}
{{- end }}
