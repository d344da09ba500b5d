# The name includes a hash of the config: a change starts a rolling update, and replicas not yet updated keep the old config.
apiVersion: v1
kind: ConfigMap
{{ include "podgc.metadata" (list . (include "podgc.configName" .)) }}
immutable: true
data:
  podgc.yaml: | {{- include "podgc.config" . | nindent 4 }}
