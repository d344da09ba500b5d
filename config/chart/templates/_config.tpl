{{/* Not empty if podgc reads the value as true. */}}
{{- define "podgc.isOn" -}}
{{ if has (toString . | trim | lower) (list "true" "yes" "on") }}true{{ end }}
{{- end }}

{{- define "podgc.elects" -}}
{{ include "podgc.isOn" (dig "leaderElect" true (default dict .Values.config)) }}
{{- end }}

{{- define "podgc.savesLogs" -}}
{{- $config := default dict .Values.config }}
{{- if include "podgc.isOn" (dig "history" true $config) }}
  {{- range append (default list $config.rules) $config }}
    {{- if gt (toString .saveLogs | trim | atoi) 0 }}true{{ end }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "podgc.tokenSecret" -}}
{{ default "podgc-metrics" .Values.metrics.tokenSecret | quote }}
{{- end }}

{{/* The contents of podgc.yaml. All settings are in the file, so that commands run in the pod need no flags. */}}
{{- define "podgc.config" -}}
{{- $config := default dict .Values.config }}
{{- $tls := not (empty .Values.metrics.tlsSecret) }}
{{- $fixed := dict
  "homeNamespace" .Release.Namespace
  "listen" ":10357"
  "historyDir" "/var/lib/podgc"
  "kubeconfig" ""
  "context" ""
  "bearerTokenFile" (ternary "/etc/podgc/token" "" .Values.metrics.requireToken)
  "tlsCertFile" (ternary "/etc/podgc/tls.crt" "" $tls)
  "tlsPrivateKeyFile" (ternary "/etc/podgc/tls.key" "" $tls) }}
{{- range $key, $value := $config }}
  {{- if not (regexMatch (printf "(?m)^(# )?%s: " (regexQuoteMeta $key)) ($.Files.Get "podgc.yaml")) }}
    {{- fail (printf "config.%s is not a key of podgc.yaml" $key) }}
  {{- end }}
  {{- if and $value (hasKey $fixed $key) (ne (toString $value) (get $fixed $key)) }}
    {{- fail (printf "config.%s is the chart's to set, and is %q; leave it out" $key (get $fixed $key)) }}
  {{- end }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not (include "podgc.elects" .)) }}
  {{- fail "config.leaderElect must be true unless replicas is 1, because otherwise every replica would delete pods" }}
{{- end }}
{{- $whole := deepCopy $config }}
{{- range $key, $value := $fixed }}
  {{- if $value }}{{ $_ := set $whole $key $value }}{{ else }}{{ $_ := unset $whole $key }}{{ end }}
{{- end }}
{{- toYaml $whole }}
{{- end }}

{{- define "podgc.configName" -}}
podgc-config-{{ include "podgc.config" . | sha256sum | trunc 10 }}
{{- end }}
