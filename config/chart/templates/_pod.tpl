{{/* Pod and container settings shared by the agents and the config check Job. */}}

{{- define "podgc.pod" -}}
enableServiceLinks: false
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- end }}

{{- define "podgc.container" -}}
{{- with .Values.image -}}
{{- if .digest -}}
image: {{ printf "%s@%s" .repository .digest | quote }}
{{- else -}}
{{- /* Unlike printf, toJson writes a large number in digits. */ -}}
image: {{ printf "%s:%s" .repository (default $.Chart.AppVersion .tag | toJson | trimAll "\"") | quote }}
{{- end }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
resources: {{- toYaml .Values.resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
