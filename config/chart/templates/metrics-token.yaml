{{- if and .Values.metrics.requireToken (not .Values.metrics.tokenSecret) -}}
{{- $existing := lookup "v1" "Secret" .Release.Namespace "podgc-metrics" -}}
# An upgrade keeps the token. `helm template` cannot read it and generates a new one, which the agents load without a restart.
apiVersion: v1
kind: Secret
{{ include "podgc.metadata" (list . "podgc-metrics") }}
data:
  token: {{ dig "data" "token" "" $existing | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
