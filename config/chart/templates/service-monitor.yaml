{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "podgc.metadata" (list . "podgc" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "podgc.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Otherwise podgc's own namespace would replace the tenant's in the label `namespace`.
      honorLabels: true
      {{- if .Values.metrics.requireToken }}
      authorization:
        credentials: {name: {{ include "podgc.tokenSecret" . }}, key: token}
      {{- end }}
      {{- with .Values.metrics.tlsSecret }}
      scheme: https
      tlsConfig:
        serverName: podgc.{{ $.Release.Namespace }}.svc
        ca:
          secret: {name: {{ quote . }}, key: ca.crt}
      {{- end }}
{{- end }}
