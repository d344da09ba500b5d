{{- if .Values.prometheusRule.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "podgc.metadata" (list . "podgc" .Values.prometheusRule.labels) }}
spec: {{- .Files.Get "dashboards/alerts.yaml" | required "the chart lacks dashboards/alerts.yaml" | nindent 2 }}
{{- end }}
