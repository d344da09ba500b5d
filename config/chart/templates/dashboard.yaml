{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "podgc.metadata" (list . "podgc-dashboard" .Values.dashboard.labels) }}
data:
  podgc.json: | {{- .Files.Get "dashboards/podgc.json" | required "the chart lacks dashboards/podgc.json" | nindent 4 }}
{{- end }}
